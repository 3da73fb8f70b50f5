import { type ClusterOptions, withClient } from "../cluster.ts";
import { printResult } from "../output.ts";
import { readValueFlags, type ValueEdit } from "../values/flags.ts";
import { hasValueFlags, type ValueFlags } from "../values/options.ts";
import { type Context, readContext, type ReleaseFlags } from "../context.ts";
import type { Target } from "./releases.ts";
import { buildReport } from "./report.ts";
import { reportText } from "./text.ts";

type DiffOptions = ClusterOptions & ReleaseFlags & { fields?: boolean };

export async function runDiff(source: string, options: DiffOptions & ValueFlags): Promise<void> {
  return printDiff(source, options, hasValueFlags(options) ? await readValueFlags(options) : undefined);
}

/** With no `source`, it previews the accepted release. */
export async function printDiff(source: string | undefined, options: DiffOptions, edit?: ValueEdit): Promise<void> {
  return withClient(options, async (client) => printReport(await readContext(client, options), source, options, edit));
}

export async function printReport(
  context: Context,
  source: string | Target | undefined,
  options: DiffOptions,
  edit?: ValueEdit,
): Promise<void> {
  const report = await buildReport({ ...context, allowsUnsignedFile: true }, source, edit);
  const undecided = report.signature.state === "Unknown" ? 2 : 0;
  process.exitCode = report.blockers.length > 0 ? 1 : undecided;
  await printResult(options.output, report, () => reportText(report, options.fields === true));
}
