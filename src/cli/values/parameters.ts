import { messageOf } from "../../api/text.ts";
import { unpackRelease } from "../../release/archive/pack.ts";
import type { ReleaseFile } from "../../release/file.ts";
import { defaultProfile, type ReleaseFiles } from "../../release/format/release.ts";
import { pullRelease } from "../../release/registry/pull.ts";
import { ReleaseSecrets, seedDigest } from "../../release/store/secrets.ts";
import { filesIn, openUpload } from "../../release/store/upload-archive.ts";
import { uploadDigest } from "../../release/store/uploads.ts";
import { declarationsFile, readDeclarations } from "../../release/values/declarations.ts";
import type { Parameters } from "../../release/values/parameters.ts";
import type { Context } from "../context.ts";
import { registryOptions } from "../options/registry.ts";

export async function readFiles({ client, cluster, namespace, flags }: Context, image: string): Promise<ReleaseFiles> {
  const stored = cluster.status.stored?.find((one) => one.image === image)?.digest ?? seedDigest(image);
  if (stored) return unpackRelease((await new ReleaseSecrets(client, namespace).load(stored)).bytes, stored);
  const uploaded = uploadDigest(image);
  if (uploaded) return (await openUpload(client, namespace, uploaded)).files(cluster.status.operator?.architecture);
  return (await pullRelease(image, await registryOptions(flags))).files;
}

/** From `file`, or the cluster's copy of the release, or else from its registry, with this machine's settings. */
export async function readParameters(context: Context, image: string, file?: ReleaseFile): Promise<Parameters> {
  const reading = file ? filesIn(file, context.cluster.status.operator?.architecture) : readFiles(context, image);
  const files = await reading.catch((error: unknown) => {
    throw new Error(`cannot read which parameters ${image} has: ${messageOf(error)}`);
  });
  const declared = files.get(declarationsFile);
  return declared ? readDeclarations(declared, defaultProfile).parameters : {};
}
