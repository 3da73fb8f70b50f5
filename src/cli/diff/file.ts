// A release file, as `keelson update` or `install` would give it to the cluster.
import { messageOf } from "../../api/text.ts";
import { packRelease } from "../../release/archive/pack.ts";
import type { ReleaseFile } from "../../release/file.ts";
import { hasCopiedImages } from "../../release/images/site.ts";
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
import type { FileFindings, Target } from "./releases.ts";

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
  const site = await findSite(context, file, image, findings);
  if (!site && file.hasImages) findings.warnings.push(unusedImagesNote(path));
  const options = { image, profile: flags.profile, exclude: flags.exclude };
  const release = await loader.parse(await loader.filesOf(file, architecture, site), options);
  return { release, published: isUpdate, file: { ...file, ...findings } };
}

/** The repository whose copies of the images the release would run. If that lacks them, it adds to `findings`. */
async function findSite(
  { cluster, flags }: Context,
  { path, digest }: ReleaseFile,
  image: string,
  findings: FileFindings,
): Promise<string | undefined> {
  const copy = storedCopyFor(cluster, image);
  // The operator then takes its stored copy, and not the upload.
  if (copy) return copy.imagesFrom;
  const site = siteRepository(historyOf(cluster), cluster.status.stored ?? []);
  try {
    if (site && !(await hasCopiedImages(site, digest, await registryOptions(flags))))
      findings.blockers.push(notCopiedText(site, path));
  } catch (error) {
    findings.unchecked.push(`whether the release's images were copied to the site: ${messageOf(error)}`);
  }
  return site;
}
