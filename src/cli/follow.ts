// The progress that `install` and `update --wait` print.
import type { FinalFailure } from "../updates/client/final-failures.ts";
import type { RolloutStatus } from "../updates/client/follow.ts";
import type { Disconnected } from "../updates/client/watch-until.ts";
import type { Print } from "./output.ts";

const maxFailures = 10;

/** Prints each line when it first appears in the current state. */
export class ProgressLog {
  readonly #print: Print;
  #lines: string[] = [];

  constructor(print: Print) {
    this.#print = print;
  }

  update(lines: string[]): void {
    for (const line of lines) if (!this.#lines.includes(line)) this.#print(line);
    this.#lines = lines;
  }

  timeoutError(advice: string[] = []): Error {
    return new Error(["timed out waiting; the request still stands", ...this.#lines, ...advice].join("\n"));
  }
}

export function disconnectedText({ throttled, message }: Disconnected): string {
  return `${throttled ? "Waiting for a busy API server" : "Lost the cluster, and still trying"}: ${message}`;
}

export function rolloutLines({ progressing, failing }: RolloutStatus): string[] {
  return [...(progressing ? [progressing] : []), ...(failing === undefined ? [] : [`Failing: ${failing}`])];
}

/** `subject` is what was being waited for, such as "the update". */
export function finalFailureText(subject: string, failures: FinalFailure[]): string {
  const listed = failures.slice(0, maxFailures).map(({ message, advice }) => [message, advice ?? []].flat().join("\n"));
  if (failures.length > maxFailures) listed.push(`and ${failures.length - maxFailures} more`);
  return [
    `${subject} has failed, and waiting will not mend it:`,
    ...listed.map((text) => `* ${text.replaceAll("\n", "\n  ")}`),
    'It goes on once the cause is removed. "keelson explain" says more, and "keelson update --wait" waits again.',
  ].join("\n");
}
