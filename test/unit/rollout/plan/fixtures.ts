import type { Chain, Plan, Step } from "../../../../src/rollout/plan/plan.ts";
import type { Gate } from "../../../../src/rollout/readiness/gate.ts";
import { noGate } from "../../../../src/rollout/readiness/table.ts";

function gateName(gate: Gate): string {
  if (gate.isComponentStatus) return "Operator";
  if (gate.awaitsCompletion) return "Job";
  if (gate.awaitedKinds) return "Definition";
  return gate.awaitsRollout ? "Rollout" : "Health";
}

/** Prints a line for each chain, and `---` for each barrier. */
export function printPlan({ stages }: Plan): string {
  const show = ({ id, gate, manifest }: Step): string =>
    `${manifest.delete ? "delete " : ""}${id}${gate === noGate ? "" : ` (${gateName(gate)})`}`;
  const line = ({ steps }: Chain): string =>
    `${steps[0]?.manifest.runLevel ?? "-"} ${steps[0]?.manifest.component ?? "-"}: ${steps.map(show).join(" > ")}`;
  return stages.map((chains) => chains.map(line).join("\n")).join("\n---\n");
}
