import type { ClusterVersion } from "../../../api/cluster-version.ts";
import { type Goal, imageFor } from "../../../fleet/update/goal.ts";
import { chooseTarget, type Rejection } from "../../../updates/client/validate.ts";
import { rejectionText } from "../../update/text.ts";
import type { Blocker } from "./result.ts";

function blockerOf({ spec: { channel } }: ClusterVersion, rejection: Rejection): Blocker {
  const reason = rejection.rejected === "NotRecommended" ? "NotRecommended" : "NotOffered";
  if (rejection.rejected !== "UnknownVersion") return { reason, message: rejectionText(rejection) };
  const where = channel ? ` in channel ${channel}` : ", and the cluster has no channel";
  return { reason, message: `${rejection.version} is not among the cluster's updates${where}` };
}

/** The image that `fleet update` would request, and why it would not. One that is only not recommended is still previewed. */
export function targetIn(cluster: ClusterVersion, goal: Goal): { image?: string; blockers: Blocker[] } {
  const request = { ...goal, toImage: imageFor(cluster, goal) };
  const chosen = chooseTarget(cluster, request);
  if (!chosen || !("rejected" in chosen)) return { image: chosen?.image, blockers: [] };
  const anyway = chooseTarget(cluster, { ...request, allowNotRecommended: true });
  return { image: anyway && "image" in anyway ? anyway.image : undefined, blockers: [blockerOf(cluster, chosen)] };
}
