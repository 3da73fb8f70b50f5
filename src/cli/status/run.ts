import { parseTypedWords, type TypedName } from "../../explain/objects/names.ts";
import { isEmptyQuery, type Query } from "../../explain/objects/search.ts";
import { stateToExplain } from "../../explain/state.ts";
import { type Overview, overviewOf } from "../../explain/overview/overview.ts";
import type { Snapshot } from "../../explain/snapshot.ts";
import type { KubeClient } from "../../kube/client.ts";
import { shutdownSignal } from "../../kube/signals.ts";
import { type ClusterOptions, withClient } from "../cluster.ts";
import { documentPrinter, oneLine, printResult, printToStderr } from "../output.ts";
import { takeSnapshot } from "../snapshot/live.ts";
import { changedLines } from "./changes.ts";
import type { Answer } from "./objects.ts";
import { notRunningText, statusText } from "./text.ts";

type StatusOptions = ClusterOptions & Query & { watch?: boolean; from?: string };

export async function runStatus(words: string[], options: StatusOptions): Promise<void> {
  const typed = words.length > 0 ? parseTypedWords(words, options.namespace) : undefined;
  const show = (snapshot: Snapshot, client?: KubeClient): Promise<void> =>
    typed || !isEmptyQuery(options)
      ? showObjects(snapshot, typed, options, client)
      : showOverview(snapshot, options, client);
  if (options.from !== undefined) return show(await (await import("../snapshot/dump.ts")).readDump(options.from));
  // Read once even with --watch, which retries for ever, to fail if the cluster cannot be read at all.
  return withClient(options, async (client) => show(await takeSnapshot(client), client));
}

async function showOverview(snapshot: Snapshot, { output, watch }: StatusOptions, client?: KubeClient): Promise<void> {
  const overview = overviewOf(stateToExplain(snapshot));
  if (!watch || !client) return printResult(output, overview, () => statusText(overview));
  const { followProgress } = await import("./follow.ts");
  const print = output && (await documentPrinter(output));
  let before: Overview | undefined;
  const show = (after: Overview): void => {
    if (changedLines(before, after).length > 0 || after.waits.length !== before?.waits.length) print?.(after);
    before = after;
  };
  await followProgress(client, { signal: shutdownSignal(), show: print && show });
}

async function showObjects(
  snapshot: Snapshot,
  typed: TypedName | undefined,
  options: StatusOptions,
  client?: KubeClient,
): Promise<void> {
  const { output, watch } = options;
  const ask = await (await import("./objects.ts")).questionFor(snapshot, typed, options, client);
  if (!watch || !client) {
    const answer = await ask(snapshot, client);
    printWarnings(answer);
    return printResult(output, answer.value, answer.text);
  }
  const print = output && (await documentPrinter(output));
  const { followAnswer } = await import("./follow-objects.ts");
  let before = "";
  await followAnswer(client, ask, (answer) => {
    printWarnings(answer);
    if (print) return print(answer.value);
    // A table leaves out some of what can change.
    const text = answer.text();
    if (text !== before) console.log(`${text}\n`);
    before = text;
  });
}

function printWarnings({ value, warnings }: Answer): void {
  for (const warning of value.running ? warnings : [notRunningText, ...warnings])
    printToStderr(`warning: ${oneLine(warning, 500)}`);
}
