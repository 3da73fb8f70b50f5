// What a suspension makes of a step's decision.
import { suspendedReason } from "../../api/suspensions.ts";
import { deletedDrift, maxReportedFields } from "../apply/fields/drift.ts";
import { type Verdict, waiting } from "../readiness/verdict.ts";
import type { Decision, StepInput } from "./input.ts";

const pendingWork = { Write: "be written", Start: "run", Delete: "be deleted" };

/**
 * Drops the write. Whatever is wrong with the object becomes a wait that never counts as a failure. It blocks what it
 * would have blocked, because later run levels may need the component to work.
 */
export function whileSuspended(input: StepInput, decision: Decision): Decision {
  const { verdict, action, drifted, ...rest } = decision;
  // A comparison makes only dry runs, and finds the drift to show.
  const [comparison, write] = action?.type === "Compare" ? [action, undefined] : [undefined, action];
  const kept = { ...rest, action: comparison };
  const { key, manifest } = input.step;
  const wait = (message: string): Verdict => waiting(suspendedReason, message, verdict.holds);
  const suspended = `${manifest.component ?? "everything"} is suspended`;

  const { change, fields, managers } = input.drift ?? deletedDrift;
  // A write of new content is no repair, but undoes an edit all the same.
  if (change !== "Outdated" && (drifted || (write && input.drift))) {
    const drift = { change, fields: fields.slice(0, maxReportedFields), managers };
    const what =
      change === "Deleted" ? "deleted" : `changed${fields.length > 0 ? ` at ${drift.fields.join(", ")}` : ""}`;
    return { ...kept, verdict: { ...wait(`${key} was ${what}, and is not repaired while ${suspended}`), drift } };
  }
  if (verdict.state === "Waiting" || verdict.state === "Failed")
    return { ...kept, verdict: { ...wait(`${verdict.message} (${suspended})`), tolerated: verdict.tolerated } };
  if (write && verdict.state === "Working")
    return { ...kept, verdict: wait(`${key} waits to ${pendingWork[write.type]} while ${suspended}`) };
  return { ...kept, verdict };
}
