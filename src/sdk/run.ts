import { printable } from "../api/text.ts";
import { aborted, shutdownSignal } from "../kube/signals.ts";
import { stackFrames } from "./error-text.ts";
import type { Setup } from "./operator.ts";
import type { OperatorOptions } from "./options.ts";
import { explainError } from "./permissions.ts";
import { startOperator } from "./start.ts";

/** By default Node.js would exit without releasing the lease, and the next leader would wait for minutes. */
function uncaughtError(): Promise<void> {
  return new Promise((resolve) => {
    const onError = (error: unknown): void => {
      // Printing the error itself would print all its fields, such as a request's headers.
      console.error(printable(`error: ${explainError(error)}${stackFrames(error)}`));
      process.exitCode = 1;
      resolve();
    };
    process.on("uncaughtException", onError);
    // Node.js would hide a reason that is no Error. A program that has its own listener has chosen to go on.
    process.on("unhandledRejection", (reason) => {
      if (process.listenerCount("unhandledRejection") === 1) onError(reason);
    });
  });
}

/**
 * Runs an operator as this process, with credentials, leader election, logs, events, health and metrics. It exits with
 * 0 after SIGTERM or SIGINT, and with 1 if it cannot start, loses the lease or has an uncaught error.
 *
 * @example
 * await runOperator({ name: "web", availableAfterFirstPass: true }, ({ controller }) => {
 *   controller({ name: "Web", sync });
 * });
 */
export async function runOperator(options: OperatorOptions, setup: Setup): Promise<never> {
  const exit = Promise.race([aborted(shutdownSignal()), uncaughtError()]);
  try {
    const operator = await Promise.race([startOperator(options, setup), exit]);
    void exit.then(() => operator?.stop());
    const failure = await operator?.stopped;
    if (failure) throw failure;
  } catch (error) {
    console.error(`error: ${printable(explainError(error))}`);
    process.exitCode = 1;
  }
  // A hung controller, or a timer of the author's, would keep the process alive.
  process.exit();
}
