// What `keelson update` prints while it requests and follows an update.
import type { ClusterVersion } from "../../api/cluster-version.ts";
import { duration } from "../../explain/time.ts";
import type { UpdateOutcome, UpdateProgress } from "../../updates/client/follow.ts";
import type { RequestProgress } from "../../updates/client/request.ts";
import { digestInName, type Rejection, type UpdateRequest } from "../../updates/client/validate.ts";
import { isCompleted } from "../../updates/history.ts";
import { disconnectedText, finalFailureText, rolloutLines } from "../follow.ts";
import { fileNotes } from "../release/file-notes.ts";

export function rejectionText(rejection: Rejection): string {
  switch (rejection.rejected) {
    case "InvalidVersion":
      return `--to takes a version such as 1.2.3, not "${rejection.version}"`;
    case "ImageNeedsTag":
      return "--to-image needs a tag or a digest (NAME:TAG or NAME@sha256:…). For a version, use --to";
    case "TargetRequired":
      return "--force, --waive and --allow-not-recommended need --to or --to-image";
    case "EmptyRiskName":
      return "--accept-risk takes the name of a risk";
    case "UnknownCheck":
      return `"${rejection.check}" is no check: --waive takes a precondition or an Upgradeable source, as a refusal names it`;
    case "VersionMismatch":
      return `that image is version ${rejection.listed}, not ${rejection.version}`;
    case "UnknownVersion":
      return `cannot tell which image is ${rejection.version}: choose a version that "keelson update" lists, or use --to-image`;
    case "WaiverNeedsDigest":
      return "--waive needs a release named by digest, so that it holds for no other";
    case "RollbackNeedsDigest":
      return '--rollback-after needs --to or --to-image, for a release with a digest. For every update, use "keelson auto-rollback"';
    case "OperatorTakesNoFiles":
      return 'the cluster\'s Keelson is too old to take a file, or has not started yet. Copy the file to a registry with "keelson release push", and request that image';
    case "RisksNotStored":
      return "this cluster's ClusterVersion cannot store accepted risks: use --accept-risk together with --to";
    case "NotRecommended": {
      const { version, message = "its risks have not been evaluated", risks } = rejection;
      const flags = risks.map((name) => `--accept-risk ${name}`).join(" ") || "--allow-not-recommended";
      return `${version} is not recommended: ${message}\nTo request it anyway, add ${flags}`;
    }
  }
}

/** What a request has changed in the cluster that was `before`. */
export function writtenLines(
  { spec, status: { desired, history } }: ClusterVersion,
  { channel, acceptRisk, waive, force, clear }: UpdateRequest,
  { target, acceptedRisks, rollbackAfter, upload }: Extract<RequestProgress, { progress: "Written" }>,
): string[] {
  const isApplying = desired && history?.[0] && !isCompleted(history[0]);
  return [
    channel !== undefined && (channel ? `The channel is ${channel}` : "No channel is set"),
    channel &&
      desired?.channels &&
      !desired.channels.includes(channel) &&
      `Warning: ${desired.version} is known to be only in ${desired.channels.join(", ")}`,
    acceptRisk && `Accepted risks: ${acceptedRisks.join(", ")}`,
    waive && `Waived for ${digestInName(target?.image)}: ${waive.join(", ")}`,
    force && "Warning: --force skips the signature check and every precondition",
    ...(upload ? fileNotes(upload.file, upload.site, force) : []),
    target && `Requested ${target.version ? `${target.version} (${target.image})` : target.image}`,
    rollbackAfter && `It rolls back by itself if it fails for ${duration(rollbackAfter)}`,
    clear && (spec.desiredUpdate ? "The request is withdrawn" : "There was no request"),
    clear && isApplying && `${desired.version} had been accepted, and is still being applied`,
  ].flatMap((line) => line || []);
}

export function progressLines(state: UpdateProgress): string[] {
  switch (state.progress) {
    case "Disconnected":
      return [disconnectedText(state)];
    case "AwaitingOperator":
      return ["Waiting for the operator to see the request"];
    case "AwaitingUpdateService":
      return [`Waiting for the update service: ${state.message}`];
    case "AwaitingAcceptance":
      return [state.message || "Waiting for the release to be accepted"];
    case "AwaitingRetry":
      return [`The operator will try again: ${state.message}`];
    case "Applying":
      return [
        ...rolloutLines(state),
        ...(state.rollbackAt ? [`Unless it recovers, it rolls back by itself at ${state.rollbackAt}`] : []),
      ];
    case "RollingBack":
      return [state.cause, ...rolloutLines(state)];
  }
}

export function failureText(
  result: Exclude<UpdateOutcome, { outcome: "Completed" | "TimedOut" }>,
  subject: string,
): string {
  switch (result.outcome) {
    case "Deleted":
      return "ClusterVersion was deleted";
    case "Recreated":
      return "ClusterVersion was deleted and created again";
    case "Replaced":
      return "the request was withdrawn or replaced by someone else";
    case "Failed":
      return finalFailureText(result.isOfRollback ? "the update failed, and its rollback" : subject, result.failures);
    case "RolledBack":
      return `the update failed, and the cluster is back at ${result.version}. ${result.cause}`;
    case "Unresolved":
      return `the request cannot be met: ${result.problem}`;
    case "Refused":
      return (
        `the release was refused (${result.reason}): ${result.message}\n` +
        'The request stands, and goes ahead if the cause is removed. "keelson update --clear" withdraws it.'
      );
  }
}
