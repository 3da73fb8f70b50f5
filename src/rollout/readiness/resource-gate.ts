// Gates for what has no rule of its own: custom resources, and any object with expressions.
import { conditionOf } from "../../api/conditions.ts";
import { messageOf, truncate } from "../../api/text.ts";
import { conditionsGate } from "./conditions.ts";
import { declaresReady } from "./definition.ts";
import { expressionGate } from "./expression-gate.ts";
import type { Gate, Subject } from "./gate.ts";
import { shortGraceMs, type Verdict, waiting, working } from "./verdict.ts";

/** How long an object may be unready before that is reported as a failure. A new database may need many minutes. */
const graceMs = { inProgress: 30 * 60_000, atRest: 10 * 60_000 };

/** The verdict while the object's CRD cannot be seen. */
function unread({ manifest, definition }: Subject): Verdict {
  if (!definition?.error) return { ...working, holds: "LaterLevels" };
  const message = `the CRD of ${manifest.key} cannot be read: ${truncate(messageOf(definition.error), 500)}`;
  return waiting("NotObserved", message, "LaterLevels", shortGraceMs);
}

/** Sets what an unready object blocks, and for how long. */
function inPlan(verdict: Verdict, { policy, isProvidedLater }: Subject): Verdict {
  if (verdict.state === "Done") return verdict;
  // If its CRD or namespace comes at a later level, its controller may too, and that level must stay open.
  const holds = verdict.holds === "Component" || (policy.byLevel && !isProvidedLater) ? verdict.holds : "Nothing";
  if (verdict.state !== "Waiting" || !verdict.reason.startsWith("Resource")) return { ...verdict, holds };
  return { ...verdict, holds, graceMs: policy.inProgress ? graceMs.inProgress : graceMs.atRest };
}

export const customResourceGate: Gate = {
  judge: (subject) => {
    const { live, definition } = subject;
    const verdict = conditionsGate(live, declaresReady(definition?.live, live));
    const needsDefinition = verdict.state === "Done" && !conditionOf(live, "Ready");
    return inPlan(needsDefinition && (!definition?.known || definition.stale) ? unread(subject) : verdict, subject);
  },
  guards: "LaterLevels",
  awaitsRollout: true,
  readsDefinition: true,
};

/** `usual` is the gate that the object would have without its expressions. */
export function withExpressions(usual: Gate, isDefinition: boolean): Gate {
  const judge = (subject: Subject): Verdict => {
    const { manifest, definition, now } = subject;
    // The watch of all CRDs shows only their metadata.
    const live = isDefinition ? definition?.live : subject.live;
    const isBehind = live?.metadata.generation !== subject.live.metadata.generation;
    if (!live || (isDefinition && (isBehind || !definition?.known || definition.stale)))
      return inPlan(unread(subject), subject);
    const byKind = usual.judge(subject);
    const verdict = expressionGate(manifest.annotations, live, byKind, now);
    if (verdict === byKind || verdict.state === "Done") return verdict;
    return inPlan(usual.guards === "Component" ? { ...verdict, holds: "Component" } : verdict, subject);
  };
  return {
    ...usual,
    judge,
    guards: usual.guards === "Component" ? "Component" : "LaterLevels",
    ...(usual.guards !== "Component" && { awaitsRollout: true }),
    ...(isDefinition && { readsDefinition: true }),
  };
}
