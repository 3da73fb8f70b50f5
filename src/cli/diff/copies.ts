// Which images the cluster would run. That depends on where its operator finds a release, and not on where this machine does.
import { type Copies, isStandIn } from "../../release/format/relocate.ts";
import { locationsOf } from "../../release/registry/locate.ts";
import type { MirrorRule } from "../../release/registry/options.ts";
import { findCopies } from "../../release/registry/pull.ts";
import { parseImageReference } from "../../release/registry/reference.ts";
import { configRef, parseConfig } from "../../release/sources/config.ts";
import { readMirrorRules } from "../../release/sources/openshift.ts";
import { messageOf } from "../../api/text.ts";
import { storedCopyFor } from "../../updates/copies.ts";
import type { Context } from "../context.ts";
import { registryOptions } from "../options/registry.ts";

export async function clusterMirrors({ client, namespace }: Context): Promise<MirrorRule[]> {
  const [config, rules] = await Promise.all([client.get(configRef(namespace)), readMirrorRules(client)]);
  return [...(parseConfig(config).mirrors ?? []), ...rules];
}

/** `copies` is undefined if this machine's own pull is the best guess. `gap` says why the cluster's mirrors gave no answer. */
export async function copiesFor(context: Context, image: string): Promise<{ copies?: Copies | false; gap?: string }> {
  const stored = storedCopyFor(context.cluster, image);
  if (stored) return { copies: stored.imagesFrom ? { repository: stored.imagesFrom } : false };
  if (isStandIn(image)) return {};
  try {
    const [rules, named] = [await clusterMirrors(context), parseImageReference(image)];
    if (locationsOf(named, rules)[0] === named) return {};
    // The source cannot say what its mirrors have.
    const mirrors = rules.map((rule) => ({ ...rule, neverContactSource: true }));
    return { copies: (await findCopies(image, { ...(await registryOptions(context.flags)), mirrors })) ?? false };
  } catch (error) {
    return { gap: `whether the cluster's mirrors have copies of the images: ${messageOf(error)}` };
  }
}
