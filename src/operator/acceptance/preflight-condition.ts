// The PreflightPassed condition, for a request with `desiredUpdate.mode`. Pure.
import type { NewCondition } from "../../api/conditions.ts";
import { invalidValuesReason } from "../../api/release-state.ts";
import { truncate } from "../../api/text.ts";
import { checkUpdate } from "../../updates/check-update.ts";
import { releaseInSpec } from "../../updates/requested-release.ts";
import type { ReleaseRequest } from "../releases/lookup.ts";
import type { ClusterSnapshot } from "../snapshot.ts";
import { prepareTarget } from "../values/prepare.ts";
import type { ValuesNeeds } from "../values/snapshot.ts";
import { lookUpRequested } from "./accept.ts";
import { type ConditionUpdate, describe, maxMessageLength, unlessAnswered } from "./condition.ts";
import type { ImageRequest } from "./image-check.ts";
import { decideImages, imageNotes } from "./images.ts";
import { findingsFor, type PreflightRequest, preflightRequest } from "./preflight.ts";

export const preflightPassed = "PreflightPassed";

/** There is no `condition` if no preflight is requested, which removes it from the status. */
type PreflightDecision = {
  condition?: ConditionUpdate;
  load: ReleaseRequest[];
  check?: PreflightRequest;
  images?: ImageRequest;
  values?: ValuesNeeds;
};

export function decidePreflight(snapshot: ClusterSnapshot): PreflightDecision {
  const { cluster, own } = snapshot;
  const mode = cluster.rawSpec.desiredUpdate?.mode;
  if (!mode) return { load: [] };
  if (mode !== "Preflight")
    return cannotCheck("UnknownMode", 'No update starts, as desiredUpdate.mode is neither empty nor "Preflight"');
  const request = releaseInSpec(cluster.clusterVersion, own);
  if (!request) return cannotCheck("NoTarget", "The request names no release that can be checked");

  const { image, expectedVersion: version, force } = request;
  const name = describe({ image, version });
  const checking = unlessAnswered(cluster.clusterVersion, conditionOf("Unknown", "Checking", `Checking ${name}`));
  const { result, load } = lookUpRequested(snapshot, request);
  if (result.state === "Loading") return { condition: checking, load };
  if (result.state === "Failed") {
    const { reason, message } = result.failure;
    const condition = conditionOf("False", reason, `An update to ${name} would be refused:`, message);
    return { condition, load };
  }

  const { release, risk } = result.loaded;
  const prepared = prepareTarget(snapshot, release);
  const values = prepared?.needs;
  if (prepared?.state === "Pending") return { condition: checking, load, values };
  if (prepared?.state === "Refused") {
    const condition = conditionOf(
      "False",
      invalidValuesReason,
      `An update to ${name} would be refused:`,
      prepared.message,
    );
    return { condition, load, values };
  }
  const check = preflightRequest("Everything", release, snapshot, prepared?.resolved);
  const findings = findingsFor(snapshot.preflight, check);
  const images = decideImages(snapshot, check.desired.selected);
  const needs = { load: [...load, ...images.load], check, images: images.request, values };
  if (!findings || !images.findings) return { condition: checking, ...needs };

  const checked = checkUpdate(cluster, release, { force, dataLoss: findings, missingImages: images.findings.missing });
  const mismatch = version && version !== release.version ? [`The release is version ${release.version}`] : [];
  const blockers = [...mismatch, ...checked.blockers, ...findings.blockers.map(({ message }) => message)];
  const gaps = [...imageNotes(images.findings), ...findings.gaps.map((gap) => `Not checked: ${gap}`)];
  const warnings = [risk ?? [], checked.acceptedRisks, gaps].flat();
  const condition =
    blockers.length > 0
      ? conditionOf("False", "Blocked", `An update to ${name} is blocked:`, ...blockers, ...gaps)
      : conditionOf("True", "AsExpected", `Nothing was found to block an update to ${name}`, ...warnings);
  return { condition, ...needs };
}

function cannotCheck(reason: string, message: string): PreflightDecision {
  return { condition: conditionOf("Unknown", reason, message), load: [] };
}

function conditionOf(status: NewCondition["status"], reason: string, ...lines: string[]): NewCondition {
  return { type: preflightPassed, status, reason, message: truncate(lines.join("\n* "), maxMessageLength) };
}
