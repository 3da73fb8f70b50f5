import { messageOf } from "../../api/text.ts";
import type { SelectedRelease } from "../../desired/selection.ts";
import type { AcceptedValues } from "../../desired/values/accepted.ts";
import { checkPresence, type Presence } from "../../release/registry/presence.ts";
import { readStored } from "../../release/store/read.ts";
import { ReleaseSecrets } from "../../release/store/secrets.ts";
import { historyOf } from "../../updates/cluster-state.ts";
import { imagesToFind, requireFound } from "../../updates/copies.ts";
import { isCompleted, isSameRelease } from "../../updates/history.ts";
import {
  type ImageFindings,
  imageHome,
  imagesInUse,
  imagesToCheck,
  judgeImages,
  noImageFindings,
  nothingChecked,
} from "../../updates/missing-images.ts";
import { registryOptions } from "../options/registry.ts";
import { clusterMirrors } from "./copies.ts";
import type { Context } from "../context.ts";
import type { Target } from "./releases.ts";

/** The precondition MissingImages. Like the operator, it is for an update that has not been accepted yet. */
export async function findImages(
  context: Context,
  { release, published }: Target,
  { selected, accepted }: { selected: SelectedRelease; accepted?: AcceptedValues },
): Promise<ImageFindings> {
  const { client, cluster, namespace, flags } = context;
  const history = historyOf(cluster);
  const completed = history.find(isCompleted);
  const images = completed && !isSameRelease(history[0], release) ? imagesToCheck(cluster, selected) : [];
  if (images.length === 0) return noImageFindings;
  if (!published) return judgeImages(nothingChecked(images, "the release is not in a registry yet"), []);
  const found = await askRegistry(context, imageHome(release), images).catch((error: unknown) =>
    nothingChecked(images, `the registry settings cannot be read: ${messageOf(error)}`),
  );
  const presence = requireFound(found, imagesToFind(cluster, release));
  const stored = presence.absent.length > 0 && cluster.status.stored?.find((one) => isSameRelease(one, completed));
  const running = stored ? await readStored(new ReleaseSecrets(client, namespace), stored, flags) : undefined;
  return judgeImages(presence, imagesInUse(running, accepted));
}

/** The logins are this machine's. The cluster's mirrors count too, since its nodes may pull from those. */
async function askRegistry(context: Context, release: string, images: string[]): Promise<Presence> {
  const [options, rules] = await Promise.all([registryOptions(context.flags), clusterMirrors(context)]);
  return checkPresence(release, images, { ...options, mirrors: [...(options.mirrors ?? []), ...rules] });
}
