// What the precondition MissingImages knows in one reconcile. Pure.
import { sameJson } from "../../api/json.ts";
import type { SelectedRelease } from "../../desired/selection.ts";
import { isStandIn } from "../../release/format/relocate.ts";
import { historyOf } from "../../updates/cluster-state.ts";
import { imagesToFind, storedCopyFor } from "../../updates/copies.ts";
import { isCompleted, isSameRelease } from "../../updates/history.ts";
import {
  type ImageFindings,
  imageHome,
  imagesInUse,
  imagesToCheck,
  judgeImages,
  noImageFindings,
} from "../../updates/missing-images.ts";
import { acceptedRequest, lookUp, type ReleaseRequest } from "../releases/lookup.ts";
import type { ClusterSnapshot } from "../snapshot.ts";
import type { ImageRequest } from "./image-check.ts";

/** There are no `findings` until the registry has answered `request`, and the releases in `load` are there. */
type ImageDecision = { request?: ImageRequest; findings?: ImageFindings; load: ReleaseRequest[] };

export function decideImages(snapshot: ClusterSnapshot, selected: SelectedRelease): ImageDecision {
  const { cluster, own, releases, values, images: result } = snapshot;
  // A release in the operator's own folder came from no registry.
  const images = isSameRelease(own, selected.release) ? [] : imagesToCheck(cluster, selected);
  if (images.length === 0) return { findings: noImageFindings, load: [] };
  const { release } = selected;
  const request = {
    release: imageHome(release),
    images,
    generation: cluster.clusterVersion.metadata.generation,
    mustFind: imagesToFind(cluster, release),
    mayGetCopies: !release.imagesFrom && !isStandIn(release.image) && !storedCopyFor(cluster, release.image),
  };
  const presence = sameJson(result?.request, request) ? result?.presence : undefined;
  if (!presence) return { request, load: [] };

  const completed = presence.absent.length > 0 ? historyOf(cluster).find(isCompleted) : undefined;
  if (!completed) return { request, findings: judgeImages(presence, []), load: [] };
  const load = [acceptedRequest(completed)];
  const running = lookUp(releases.cache, acceptedRequest(completed));
  if (running.state === "Loading") return { request, load };
  const inUse = imagesInUse(running.state === "Loaded" ? running.loaded.release : undefined, values.accepted);
  return { request, findings: judgeImages(presence, inUse), load };
}

/** What is worth telling, and refuses nothing. */
export function imageNotes({ warnings, unchecked }: ImageFindings): string[] {
  return [...warnings, ...unchecked.map((line) => `Not checked: ${line}`)];
}
