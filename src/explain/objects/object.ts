// An object of the release, as the commands and the dashboard show it.
import type { ListedObject } from "../../api/object-list.ts";
import type { ObjectRef } from "../../api/object.ts";

/** What each state means, with those that most need attention first. */
export const objectStates = {
  Failing: "It has failed, or has waited for too long.",
  Waiting: "It is not ready yet.",
  Suspended: "Keelson leaves it alone until the suspension ends.",
  Working: "Keelson is applying it.",
  Queued: "Its turn has not come.",
  Done: "It is as the release has it.",
  Unchanged: "The update has not reached it, and has nothing to change in it.",
  Overridden: "ClusterVersion's spec.overrides sets it aside, so Keelson neither applies nor repairs it.",
  Idle: "It is a hook that is not due.",
  Unknown: "Keelson has published a state that this version does not know.",
};

export type ObjectState = keyof typeof objectStates;

export type WaitsFor = {
  text: string;
  /** The key of the object that holds it back, if that is another one. `text` leads up to it. */
  object?: string;
  since?: string;
};

/** One step. An object that is a hook may have several, with the same `key`. */
export type PlanObject = ObjectRef &
  Omit<ListedObject, "ref" | "stage"> & { key: string; state: ObjectState; waitsFor?: WaitsFor };

/** `notice` says why the list is missing or incomplete. */
export type ObjectList = { objects: PlanObject[]; notice?: string };

const stateOrder = Object.keys(objectStates);

/** Keeps the order of the plan within each state. */
export function worstFirst<Item extends { state: ObjectState }>(items: readonly Item[]): Item[] {
  return items.toSorted((a, b) => stateOrder.indexOf(a.state) - stateOrder.indexOf(b.state));
}

export const roleText = {
  Delete: "It is marked for deletion, which only an update or a rollback carries out.",
  CreateOnly: "The manifest is create-only: Keelson creates the object, and leaves its content alone.",
};
