import { type ClusterOptions, withClient } from "../cluster.ts";
import { printResult } from "../output.ts";
import { readContext, type ReleaseFlags } from "./releases.ts";
import { buildReport } from "./report.ts";
import { reportText } from "./text.ts";
import type { ValuesOverride } from "./values.ts";

type DiffOptions = ClusterOptions & ReleaseFlags & { fields?: boolean; values?: ValuesOverride };

/** With no `source`, it previews the accepted release. */
export async function runDiff(source: string | undefined, options: DiffOptions): Promise<void> {
  return withClient(options, async (client) => {
    const report = await buildReport(await readContext(client, options), source, options.values);
    const undecided = report.signature.state === "Unknown" ? 2 : 0;
    process.exitCode = report.blockers.length > 0 ? 1 : undecided;
    await printResult(options.output, report, () => reportText(report, options.fields === true));
  });
}
