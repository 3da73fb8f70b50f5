import type { ClusterVersion } from "../api/cluster-version.ts";
import { findCondition } from "../api/conditions.ts";
import type { Withdrawn } from "../api/release-state.ts";
import { minorOf, parseVersion, type Version } from "../api/versions.ts";
import { isCompleted } from "./history.ts";
import { countImages } from "./missing-images.ts";
import { describeNoReturn, isWithinUpstreamRule, pointOfNoReturnCheck, type WayBack } from "./rollback-check.ts";
import { overrideSources, summarize, type UpgradeableCondition, type UpgradeableSource } from "./upgradeable.ts";

export type PreconditionInput = {
  /** With the status from before the request: `status.desired` is the release that the cluster would leave. */
  clusterVersion: ClusterVersion;
  target: { version: string; image: string };
  upgradeable: UpgradeableCondition | undefined;
  force: boolean;
  /** The checks that are waived for this target: names of preconditions, or of Upgradeable sources. */
  waived: readonly string[];
  wayBack?: WayBack;
  /** The target's publisher allows an update from the current version, however far that is. */
  isHopAllowed?: boolean;
  /** The images that the registry is sure not to have. */
  missingImages?: readonly string[];
  /** The repository whose copies of images the cluster runs, if the target has none. */
  copiesLeft?: string;
  withdrawn?: readonly Withdrawn[];
  /** What the update would destroy, or why that is not known. */
  dataLoss?: { reason: "WouldLoseData" | "NotChecked"; message: string };
};

export type PreconditionResult = {
  /** Why the target is refused. Empty if it is accepted. */
  blockers: string[];
  /** The narrowest waivers that together would clear `blockers`. */
  blockingChecks: string[];
  /** Warnings, and what was forced or waived: the lines of the history entry's `acceptedRisks`. */
  acceptedRisks: string[];
};

/** `checks` are the names that waive it, when those are narrower than the precondition's. `remedy` is only for a refusal. */
type Failure = {
  reason: string;
  message: string;
  effect: "blocks" | "warns" | "waived";
  checks?: string[];
  remedy?: string;
};
type VersionChange = PreconditionInput & { current: string; from: Version; to: Version };

const blocks = (reason: string, message: string): Failure => ({ reason, message, effect: "blocks" });
const warns = (reason: string, message: string): Failure => ({ reason, message, effect: "warns" });

const preconditions: Record<string, (input: PreconditionInput) => Failure[]> = {
  ClusterVersionRollback: withVersions(rollback),
  ClusterVersionGiantHop: withVersions(giantHop),
  Withdrawn: withdrawal,
  ClusterVersionUpgradeable: withVersions(upgradeability),
  ClusterVersionRecommendedUpdate: recommendation,
  [pointOfNoReturnCheck]: noReturn,
  MissingImages: imagesMissing,
  DataLoss: ({ dataLoss }) => (dataLoss ? [blocks(dataLoss.reason, dataLoss.message)] : []),
};

/** The cluster has run a rollback's target, so only what has happened since can speak against it. */
const rollbackChecks = [pointOfNoReturnCheck, "DataLoss"];

/** Runs every precondition, so that every blocker is reported at once. An install has none. */
export function checkPreconditions(input: PreconditionInput): PreconditionResult {
  const result: PreconditionResult = { blockers: [], blockingChecks: [], acceptedRisks: [] };
  if (!input.clusterVersion.status.desired) return result;
  for (const [name, check] of Object.entries(preconditions)) {
    if (input.wayBack?.isRollback && input.wayBack.isAllowed && !rollbackChecks.includes(name)) continue;
    for (const { reason, message, effect, checks = [name], remedy } of check(input)) {
      if (effect === "warns") result.acceptedRisks.push(`${reason}: ${message}`);
      else if (effect === "waived") result.acceptedRisks.push(`Waived ${checks.join(", ")}: ${message}`);
      else if (input.waived.includes(name)) result.acceptedRisks.push(`Waived ${name}: ${message}`);
      // `force` outlives the request that it was meant for, unless a client resets it.
      else if (input.force && name !== pointOfNoReturnCheck) result.acceptedRisks.push(`Forced: ${name}: ${message}`);
      else {
        const text = `Precondition "${name}" failed because of "${reason}": ${message}`;
        result.blockers.push(remedy ? `${text}\n${remedy}` : text);
        result.blockingChecks.push(...checks);
      }
    }
  }
  return { ...result, acceptedRisks: [...new Set(result.acceptedRisks)] };
}

/** Whether a waiver of `name` could ever apply, which catches misspellings. */
export function isCheckName(name: string): boolean {
  const source =
    /^(?:ClusterVersion(?:Updating|Overrides)|ResourceDeletionInProgress|AdminAckUnknown|(?:AdminAck|ClusterOperatorUpgradeable)-\S+)$/;
  return Object.hasOwn(preconditions, name) || source.test(name);
}

function withVersions(check: (change: VersionChange) => Failure[]): (input: PreconditionInput) => Failure[] {
  return (input) => {
    const current = input.clusterVersion.status.desired?.version ?? "";
    const [from, to] = [parseVersion(current), parseVersion(input.target.version)];
    if (!to) return [blocks("InvalidDesiredVersion", `"${input.target.version}" is not a semantic version.`)];
    // Only a warning, or a cluster at such a version could never leave it.
    if (!from) return [warns("InvalidCurrentVersion", `the current "${current}" is not a semantic version.`)];
    return check({ ...input, current, from, to });
  };
}

function rollback({ clusterVersion: { status }, target, current, from, to, wayBack }: VersionChange): Failure[] {
  if (to.compare(from) >= 0) return [];
  if (isWithinUpstreamRule(status.history ?? [], status.desired, target)) return [];
  const rule =
    wayBack?.isAllowed === true
      ? 'A rollback goes only to the previous completed release: see "keelson rollback".'
      : "The only way back is to the previous release, within the same minor version.";
  return [blocks("LowDesiredVersion", `${target.version} is older than the current ${current}. ${rule}`)];
}

function noReturn({ wayBack }: PreconditionInput): Failure[] {
  const message = wayBack && describeNoReturn(wayBack);
  const remedy = `To go back anyway: ${wayBack?.isRollback ? "keelson rollback" : "add"} --waive ${pointOfNoReturnCheck}`;
  return message ? [{ ...blocks("Passed", message), remedy }] : [];
}

function giantHop({ from, to, isHopAllowed }: VersionChange): Failure[] {
  return isHopAllowed ? [] : [giantHopOf(from, to) ?? []].flat();
}

export function giantHopOf(from: Version, to: Version): Failure | undefined {
  const hop = `${from.raw} to ${to.raw}`;
  // OpenShift 5.0 follows 4.y as a minor version would.
  if (to.major > from.major && !(from.major === 4 && to.major === 5 && to.minor === 0))
    return blocks("MajorVersionUpdate", `${hop} changes the major version.`);
  if (to.major === from.major && to.minor > from.minor + 1)
    return blocks("MultipleMinorVersionsUpdate", `${hop} skips ${from.major}.${from.minor + 1}.`);
  return undefined;
}

/** By digest, since a mirror or a file has the same release under another name. */
export function findWithdrawn(withdrawn: readonly Withdrawn[] | undefined, image = ""): Withdrawn | undefined {
  return withdrawn?.find(({ digest }) => image.endsWith(`@${digest}`));
}

function withdrawal({ withdrawn, target, wayBack }: PreconditionInput): Failure[] {
  // Whoever built the releases: the way back must not depend on the registry, or on what it said last.
  if (wayBack?.isRollback) return [];
  const found = findWithdrawn(withdrawn, target.image);
  const remedy = "To take it anyway, add --waive Withdrawn.";
  return found ? [{ ...blocks("ByPublisher", `${found.version} was withdrawn: ${found.reason}`), remedy }] : [];
}

function upgradeability(change: VersionChange): Failure[] {
  const { from, to, upgradeable, waived } = change;
  if (to.major < from.major || (to.major === from.major && to.minor <= from.minor)) return patchWarnings(change);
  const sources = upgradeable?.sources ?? [];
  const unwaived = sources.filter(({ name }) => !waived.includes(name));
  const failure = (some: UpgradeableSource[], effect: Failure["effect"]): Failure => ({
    ...summarize(some),
    effect,
    checks: some.map(({ name }) => name),
  });
  return [
    ...sources.filter(({ name }) => waived.includes(name)).map((source) => failure([source], "waived")),
    ...(unwaived.length > 0 ? [failure(unwaived, "blocks")] : []),
  ];
}

function patchWarnings({ clusterVersion: { spec, status }, target, current, from }: VersionChange): Failure[] {
  const warnings = overrideSources(spec.overrides).map(({ message }) => warns("ClusterVersionOverridesSet", message));
  const completed = status.history?.find(isCompleted)?.version;
  const origin = parseVersion(completed);
  if (origin && origin.compare(from) < 0 && minorOf(completed) !== minorOf(current)) {
    const reason = `${origin.major === from.major ? "Minor" : "Major"}VersionClusterUpdateInProgress`;
    const message = `${target.version} takes over from an unfinished update of ${completed} to ${current}.`;
    warnings.push(warns(reason, message));
  }
  return warnings;
}

function recommendation({ clusterVersion: { spec, status }, target }: PreconditionInput): Failure[] {
  const hop = `the update from ${status.desired?.version} to ${target.version}`;
  const conditional = status.conditionalUpdates?.find(({ release }) => release.version === target.version);
  if (conditional) {
    const { status: recommended, reason, message = "" } = findCondition(conditional.conditions, "Recommended") ?? {};
    if (recommended === "True") return reason === "AllExposedRisksAccepted" ? [warns(reason, message)] : [];
    const judgement = recommended === "False" ? "is not recommended" : "has risks that could not be evaluated";
    return [warns(reason ?? "EvaluationFailed", `${hop} ${judgement}. ${message}`.trim())];
  }
  if (status.availableUpdates?.some(({ version }) => version === target.version)) return [];
  // Without a channel, nobody has asked for a recommendation.
  if (!spec.channel) return [];
  return [warns("UnknownUpdate", `channel ${spec.channel} is not known to list ${hop}.`)];
}

function imagesMissing({ missingImages = [], copiesLeft }: PreconditionInput): Failure[] {
  if (missingImages.length === 0) return [];
  if (copiesLeft) {
    const cause = `the cluster runs copies from ${copiesLeft}, and this release comes with none`;
    const message = `${cause}. It would go back to ${countImages(missingImages, 3)}, which could not be found.`;
    const remedy =
      'Take it from a registry that got it by "keelson release push --with-images", or add --waive MissingImages.';
    return [{ ...blocks("NotCopied", message), remedy }];
  }
  const remedy = "Push what is missing, or add --waive MissingImages.";
  return [{ ...blocks("NotInRegistry", `the registry lacks ${countImages(missingImages, 10)}.`), remedy }];
}
