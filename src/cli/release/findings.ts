import { printable } from "../../api/text.ts";
import { counted } from "../../explain/text.ts";
import { describeProblem, type Problem } from "../../release/format/release.ts";
import type { Finding } from "../../rollout/plan/lint.ts";
import { type OutputFormat, paint, printResult } from "../output.ts";

/** Prints the result of `release lint` or `release test`, and sets the exit code. */
export async function printFindings(
  format: OutputFormat | undefined,
  result: { findings: Finding[]; unchecked?: Problem[] },
): Promise<void> {
  const { findings, unchecked = [] } = result;
  const errors = findings.filter(({ severity }) => severity === "error").length;
  const label = ({ severity }: Finding): string => paint(severity === "error" ? "red" : "yellow", severity);
  const lines = [
    ...unchecked.map((one) => paint("dim", `not checked: ${describeProblem(one)}`)),
    ...findings.map((one) => `${label(one)}: ${printable(describeProblem(one))}`),
  ];
  const rest = unchecked.length > 0 ? `, ${unchecked.length} not checked` : "";
  const summary = `${counted(errors, "error")}, ${counted(findings.length - errors, "warning")}${rest}`;
  process.exitCode = errors > 0 ? 1 : 0;
  await printResult(format, result, () => [...lines, summary].join("\n"));
}
