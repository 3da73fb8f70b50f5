// A release file, as `keelson update` or `install` would give it to the cluster.
import { messageOf } from "../../api/text.ts";
import { packRelease } from "../../release/archive/pack.ts";
import type { ReleaseFile } from "../../release/file.ts";
import type { Copies } from "../../release/format/relocate.ts";
import { copiesAt } from "../../release/images/site.ts";
import { seedImage } from "../../release/store/secrets.ts";
import { uploadDigest } from "../../release/store/uploads.ts";
import { imageOfFile, takesFiles } from "../../updates/client/file.ts";
import { historyOf } from "../../updates/cluster-state.ts";
import { storedCopyFor } from "../../updates/copies.ts";
import { notCopiedText, siteRepository } from "../../updates/uploads.ts";
import { registryOptions } from "../options/registry.ts";
import { unusedImagesNote } from "../release/file-notes.ts";
import { rejectionText } from "../update/text.ts";
import { directLoader } from "./loader.ts";
import type { Context } from "../context.ts";
import type { FileFindings, Signature, Target } from "./releases.ts";

export async function openFileTarget(context: Context, path: string): Promise<Target> {
  const { cluster, flags, loader = directLoader } = context;
  const file = await loader.openFile(path);
  const architecture = flags.arch ?? cluster.status.operator?.architecture;
  const isUpdate = historyOf(cluster).length > 0;
  const image = isUpdate
    ? await imageOfFile(cluster, file)
    : seedImage((await packRelease(await loader.filesOf(file, architecture))).digest);
  const findings: FileFindings = { blockers: [], warnings: [], unchecked: [] };
  if (uploadDigest(image) && !takesFiles(cluster))
    findings.blockers.push(rejectionText({ rejected: "OperatorTakesNoFiles" }));
  const copies = await findSite(context, file, image, findings);
  if (!copies && file.hasImages) findings.warnings.push(unusedImagesNote(path));
  const options = { image, profile: flags.profile, exclude: flags.exclude, copies };
  const release = await loader.parse(await loader.filesOf(file, architecture), options);
  return { release, published: isUpdate, file: { ...file, ...findings } };
}

/** A pipeline previews its file before it signs it. One that holds a signature is held to it. */
export function allowUnsigned(
  { cluster, allowsUnsignedFile }: Context,
  target: Target,
  signature: Signature,
): { target: Target; signature: Signature } {
  const { file } = target;
  if (!allowsUnsignedFile || !file || file.signatures.length > 0 || !["Refused", "Unknown"].includes(signature.state))
    return { target, signature };
  const warnings = [`The cluster refuses ${file.path} until it is signed: ${signature.message}`, ...file.warnings];
  // The file may be bound for a registry, from which an older operator takes it too.
  const blockers = takesFiles(cluster) ? file.blockers : [];
  return {
    target: { ...target, published: false, file: { ...file, blockers, warnings } },
    signature: { state: "Unchecked", message: "the file holds none" },
  };
}

/** The copies of the images that the release would run. If the site lacks them, it adds to `findings`. */
async function findSite(
  { cluster, flags }: Context,
  { path, digest }: ReleaseFile,
  image: string,
  findings: FileFindings,
): Promise<Copies | undefined> {
  const copy = storedCopyFor(cluster, image);
  // The operator then takes its stored copy, and not the upload.
  if (copy) return copy.imagesFrom ? { repository: copy.imagesFrom } : undefined;
  const site = siteRepository(historyOf(cluster), cluster.status.stored ?? []);
  if (!site) return undefined;
  try {
    const copies = await copiesAt(site, digest, await registryOptions(flags));
    if (copies) return copies;
    findings.blockers.push(notCopiedText(site, path));
  } catch (error) {
    findings.unchecked.push(`whether the release's images were copied to the site: ${messageOf(error)}`);
  }
  return { repository: site };
}
