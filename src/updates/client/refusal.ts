// ReleaseAccepted is False both when a release is refused and when an attempt failed and will be retried. Its
// status and reasons are upstream's, and alerts depend on them, so only the message distinguishes the two.
import type { Condition } from "../../api/conditions.ts";

/** A registry, a signature store or a proxy gave no answer, or one that says nothing of the release. */
const noAnswer = [
  /timed out after \d|the connection was cut|the proxy \S+ cannot be reached|answered (408|429|(?!501)5\d\d)\b/,
  /\b(ECONNREFUSED|ECONNRESET|ETIMEDOUT|EHOSTUNREACH|ENETUNREACH|EPIPE|EAI_AGAIN)\b/,
];

/** Failures that only a person can fix. These are the ones listed, because a failing API server may say anything. */
const needsChange = [
  // The registry's answer, the image's content, or a file of keys or logins.
  /failure=(cannot read |ENOENT|EACCES)|is not an image reference|now holds other manifests|lacks the images of/,
  /is not signed by|no signature by|cannot check the signature|cannot be verified|has no signature/,
  // The cluster's settings.
  /is not (valid|JSON|an http)|is a private key|has no key whose name|CA is missing/,
];

/** Blockers come in the order of the checks, and DataLoss is the last. So if it is first, there is no other. */
const firstBlocker = /^[^\n]*?": Precondition "(\w+)" failed because of "(\w+)"/;

/** Whether a ReleaseAccepted that is False stays so until somebody changes something. */
export function isRefusal({ reason, message = "" }: Pick<Condition, "reason" | "message">): boolean {
  const matches = (patterns: RegExp[]): boolean => patterns.some((pattern) => pattern.test(message));
  if (reason === "RetrievePayload") return matches(needsChange) && !matches(noAnswer);
  if (reason !== "PreconditionChecks") return true;
  const [, check, cause] = firstBlocker.exec(message) ?? [];
  return !(check === "DataLoss" && cause === "NotChecked");
}
