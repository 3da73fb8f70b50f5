import { messageOf } from "../../api/text.ts";
import { unpackRelease } from "../../release/archive/pack.ts";
import { defaultProfile, type ReleaseFiles } from "../../release/format/release.ts";
import { pullRelease } from "../../release/registry/pull.ts";
import { ReleaseSecrets, seedDigest } from "../../release/store/secrets.ts";
import { declarationsFile, readDeclarations } from "../../release/values/declarations.ts";
import type { Parameters } from "../../release/values/parameters.ts";
import type { Context } from "../diff/releases.ts";
import { registryOptions } from "../options/registry.ts";

export async function readFiles({ client, cluster, namespace, flags }: Context, image: string): Promise<ReleaseFiles> {
  const stored = cluster.status.stored?.find((one) => one.image === image)?.digest ?? seedDigest(image);
  if (!stored) return (await pullRelease(image, await registryOptions(flags))).files;
  return unpackRelease((await new ReleaseSecrets(client, namespace).load(stored)).bytes, stored);
}

/** From the cluster's copy of the release, or else from its registry, with this machine's settings. */
export async function readParameters(context: Context, image: string): Promise<Parameters> {
  const files = await readFiles(context, image).catch((error: unknown) => {
    throw new Error(`cannot read which parameters ${image} has: ${messageOf(error)}`);
  });
  const declared = files.get(declarationsFile);
  return declared ? readDeclarations(declared, defaultProfile).parameters : {};
}
