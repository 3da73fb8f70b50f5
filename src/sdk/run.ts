import { printable } from "../api/text.ts";
import { aborted, shutdownSignal } from "../kube/signals.ts";
import type { Setup } from "./operator.ts";
import type { OperatorOptions } from "./options.ts";
import { explainError } from "./permissions.ts";
import { startOperator } from "./start.ts";

/** Left to Node.js, such an error would end the process with the lease held, and its successor would wait minutes. */
function uncaughtError(): Promise<void> {
  return new Promise((resolve) => {
    process.on("uncaughtException", (error) => {
      console.error(error);
      process.exitCode = 1;
      resolve();
    });
  });
}

/**
 * Runs an operator as this process: credentials, leader election, logs, events, health and metrics. It exits with 0
 * after SIGTERM or SIGINT, and with 1 when it cannot start, loses the lease or meets an error that nothing catches.
 *
 * @example
 * await runOperator({ name: "web", availableAfterFirstPass: true }, ({ controller }) => {
 *   controller({ name: "Web", sync });
 * });
 */
export async function runOperator(options: OperatorOptions, setup: Setup): Promise<never> {
  const end = Promise.race([aborted(shutdownSignal()), uncaughtError()]);
  try {
    const operator = await Promise.race([startOperator(options, setup), end]);
    void end.then(() => operator?.stop());
    const failure = await operator?.stopped;
    if (failure) throw failure;
  } catch (error) {
    console.error(`error: ${printable(explainError(error))}`);
    process.exitCode = 1;
  }
  // A hung controller, or a timer of the author's, would keep the process alive.
  process.exit();
}
