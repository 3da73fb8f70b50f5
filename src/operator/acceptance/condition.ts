// The ReleaseAccepted condition. Its reasons and messages are upstream's, where upstream has the same case.
import { type AutoRollbackRecord, rolledBackReason } from "../../api/auto-rollback.ts";
import type { ClusterVersion } from "../../api/cluster-version.ts";
import { findCondition, type NewCondition, timestamp } from "../../api/conditions.ts";
import { invalidValuesReason, notObservedReason } from "../../api/release-state.ts";
import { suspendedReason } from "../../api/suspensions.ts";
import { truncate } from "../../api/text.ts";
import { type MaintenanceWindow, windowProblem } from "../../api/windows.ts";
import { describeAutoRollback, retryCommand } from "../../updates/auto-rollback.ts";
import type { ReleaseName } from "../../updates/history.ts";
import type { LoadFailure } from "../releases/lookup.ts";

const releaseAccepted = "ReleaseAccepted";
export const maxMessageLength = 16_000;

/** A condition's new value. `Unchanged` keeps the one in the status. */
export type ConditionUpdate = NewCondition | "Unchanged";

/** With these, a condition says that no request has been looked at. */
const reasonsWithoutRequest = ["PayloadLoaded", "DeferredByInstall", "NoRelease", "NoTarget"];

/** The result for this generation of the spec stays while its release is loaded and checked again, as after a restart. */
export function unlessAnswered({ metadata, status }: ClusterVersion, inProgress: NewCondition): ConditionUpdate {
  const reason = findCondition(status.conditions, inProgress.type)?.reason;
  const isAnswered = reason !== undefined && !reasonsWithoutRequest.includes(reason);
  return isAnswered && status.observedGeneration === metadata.generation ? "Unchanged" : inProgress;
}

export const nothingToResume = refusal(
  "NoRelease",
  "The cluster has accepted no release yet, so the operator needs --release-image in place of --resume",
);

export function describe({ version = "", image }: ReleaseName): string {
  return `version="${version}" image="${image}"`;
}

export function loaded(name: ReleaseName): NewCondition {
  const message = `Payload loaded ${describe(name)}`;
  return { type: releaseAccepted, status: "True", reason: "PayloadLoaded", message };
}

export function retrieving(name: ReleaseName): NewCondition {
  return pending("RetrievePayload", `Retrieving and verifying payload ${describe(name)}`);
}

export function loadFailed(name: ReleaseName, { reason, message }: LoadFailure): NewCondition {
  const doing = reason === "LoadPayload" ? "Loading" : "Retrieving";
  return refusal(reason, `${doing} payload failed ${describe(name)} failure=${message}`);
}

export function wrongVersion(name: ReleaseName, version: string): NewCondition {
  const message = `Verifying payload failed ${describe(name)} failure=the release is version ${version}`;
  return refusal("VerifyPayloadVersion", message);
}

export function blocked(name: ReleaseName, blockers: string[]): NewCondition {
  const message = `Preconditions failed for payload loaded ${describe(name)}: ${blockers.join("\n")}`;
  return refusal("PreconditionChecks", message);
}

export function invalidValues(name: ReleaseName, problems: string): NewCondition {
  return refusal(invalidValuesReason, `The values for ${describe(name)} are not accepted: ${problems}`);
}

export function rolledBack(record: AutoRollbackRecord): NewCondition {
  const ways = `To try it again: ${retryCommand(record)}\nOr request another release, or withdraw the request`;
  return refusal(rolledBackReason, `${describeAutoRollback(record)}\n${ways}`);
}

export function deferred(name: ReleaseName): NewCondition {
  return pending("DeferredByInstall", `The request for ${describe(name)} waits until the install has completed`);
}

export function suspended(name: ReleaseName): NewCondition {
  return pending(suspendedReason, `The request for ${describe(name)} waits while everything is suspended`);
}

export function notObserved(name: ReleaseName): NewCondition {
  return pending(notObservedReason, `The request for ${describe(name)} waits until its preconditions can be seen`);
}

export function outsideWindows(
  name: ReleaseName,
  windows: MaintenanceWindow[],
  opensAt: number | undefined,
): NewCondition {
  const update = `The update to ${describe(name)}`;
  if (opensAt !== undefined)
    return pending("OutsideMaintenanceWindow", `${update} waits for the maintenance window at ${timestamp(opensAt)}`);
  const problems = windows.flatMap((window) => windowProblem(window) ?? []).join("; ");
  const message = `${update} cannot start, as no maintenance window ever opens: ${problems}`;
  return refusal("InvalidMaintenanceWindow", message);
}

function pending(reason: string, message: string): NewCondition {
  return { type: releaseAccepted, status: "Unknown", reason, message };
}

function refusal(reason: string, message: string): NewCondition {
  return { type: releaseAccepted, status: "False", reason, message: truncate(message, maxMessageLength) };
}
