import { createInterface } from "node:readline";

export const isInteractive = (): boolean => process.stdin.isTTY && process.stdout.isTTY;

/** Asks on the terminal. The end of the input is a no. */
export async function confirm(question: string): Promise<boolean> {
  process.stdout.write(`${question} [y/N] `);
  const lines = createInterface({ input: process.stdin });
  const answer = await new Promise<string>((resolve) => lines.once("line", resolve).once("close", () => resolve("")));
  lines.close();
  return /^y(es)?$/i.test(answer.trim());
}
