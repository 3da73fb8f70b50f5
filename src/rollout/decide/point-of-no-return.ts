import { isPointOfNoReturn } from "../../release/format/point-of-no-return.ts";
import type { Step } from "../plan/plan.ts";
import { waiting } from "../readiness/verdict.ts";
import type { Action, Decision, StepFacts } from "./input.ts";

/** Whether the action carries out a manifest that is marked as a point of no return. A repair brings nothing new. */
export function passesPoint({ manifest }: Step, action: Action | undefined): boolean {
  if (!action || !isPointOfNoReturn(manifest)) return false;
  return action.type === "Start" || (action.type === "Write" ? !action.repair : manifest.delete);
}

/** A request to go back may be accepted at any moment, so no point is passed while one is open. */
export function unlessGoingBack({ step, mayGoBack }: StepFacts, decision: Decision): Decision {
  if (!mayGoBack || !passesPoint(step, decision.action)) return decision;
  const message = `${step.key} is a point of no return, and waits while a rollback is requested. To go on: keelson update --clear`;
  return { verdict: waiting("RollbackRequested", message, "Component"), watch: decision.watch };
}
