import type { ObjectRef } from "../../api/object.ts";
import { suspensionOf } from "../../api/suspensions.ts";
import type { Diagnosis, Finding } from "../diagnosis.ts";
import type { Overview } from "../overview/overview.ts";
import type { ExemptionView, SuspensionView } from "../suspensions.ts";
import { type ObjectList, objectStates, type PlanObject, roleText, worstFirst } from "./object.ts";

/** What `keelson status KIND/NAME -o json` prints. */
export type ObjectDetail = ObjectRef &
  Pick<PlanObject, "key" | "state" | "file" | "runLevel" | "component" | "role" | "waitsFor"> &
  Pick<Overview, "format" | "source" | "takenAt" | "stale" | "version" | "running" | "repairs"> & {
    /** For a hook, each of its steps. The object's own state is that of the step that most needs attention. */
    hooks: Pick<PlanObject, "hook" | "state">[];
    /** About this object or, if it is queued, about the one that holds it back. */
    findings: Finding[];
    exemptions: ExemptionView[];
    suspension?: SuspensionView;
  };

type Sources = { list: ObjectList; overview: Overview; diagnosis: Diagnosis };

/** All that is known of the object with this key. Undefined if it is not in the list. */
export function objectDetail(key: string, { list, overview, diagnosis }: Sources): ObjectDetail | undefined {
  const steps = list.objects.filter((object) => object.key === key);
  const [worst] = worstFirst(steps);
  if (!worst) return undefined;
  const { hook: _hook, level: _level, ...object } = worst;
  const { format, source, takenAt, stale, version, running, repairs, exemptions, suspensions } = overview;
  const suspension = suspensionOf(suspensions, object.component);
  return {
    format,
    source,
    takenAt,
    stale,
    version,
    running,
    ...object,
    hooks: steps.flatMap(({ hook, state }) => (hook ? [{ hook, state }] : [])),
    findings: diagnosis.findings.filter(({ objects }) =>
      objects.some((one) => one === key || one === object.waitsFor?.object),
    ),
    repairs: repairs.filter((repair) => repair.object === key),
    exemptions: exemptions.filter((exemption) => exemption.object === key),
    suspension: suspensions.find((one) => one === suspension),
  };
}

export function stateMeaning({ state, role }: Pick<ObjectDetail, "state" | "role">): string {
  if (!role) return objectStates[state];
  return state === "Done" ? roleText[role] : `${objectStates[state]} ${roleText[role]}`;
}
