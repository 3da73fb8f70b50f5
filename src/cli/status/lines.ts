import { printable } from "../../api/text.ts";
import type { Overview } from "../../explain/overview.ts";
import { duration } from "../../explain/time.ts";
import { headline, operatorStates, pauseText, progressText, repairText } from "../../explain/wording.ts";
import { notRunningText, oneLine } from "./text.ts";

/** What is true now, as lines for a log, each under a key that changes only when the line is worth repeating. */
function statements(overview: Overview): Map<string, string> {
  const { version, timelines, operators, waits, repairs, pause } = overview;
  const spans = timelines[0] && timelines[0].version === version ? timelines[0].spans : [];
  const plain = (line: string): [string, string] => [line, line];
  return new Map([
    ...spans
      .map((span, index) => ({ ...span, key: `level ${version} ${index}` }))
      .filter(({ finished }) => finished)
      .map(({ key, runLevel = "-", start, end }): [string, string] => [
        key,
        `Run level ${runLevel} of ${version} took ${duration(end - start)}`,
      ]),
    ...operators.map(({ name, version: at, state }) =>
      plain(`Operator ${name}: ${operatorStates[state]}${at ? `, at ${at}` : ""}`),
    ),
    plain([headline(overview), progressText(overview)].filter(Boolean).join(": ")),
    ...(overview.running || !version ? [] : [plain(notRunningText)]),
    ...(pause ? [plain(pauseText(pause))] : []),
    ...overview.warnings.map((warning) => plain(`Warning: ${warning}`)),
    ...waits.map(({ failing, message }) => plain(`${failing ? "Failing" : "Waiting"}: ${message}`)),
    ...repairs
      .toReversed()
      .map((repair): [string, string] => [
        JSON.stringify(repair),
        `Repaired ${repair.object} at ${repair.repairedAt}, which was ${repairText(repair)}`,
      ]),
  ]);
}

/** The lines that tell what has changed. */
export function changedLines(before: Overview | undefined, after: Overview): string[] {
  const told = before && statements(before);
  return [...statements(after)].filter(([key]) => !told?.has(key)).map(([, line]) => printable(oneLine(line, 500)));
}
