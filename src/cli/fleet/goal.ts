// The release that the flags of `fleet update` and `fleet diff` name.
import { messageOf } from "../../api/text.ts";
import type { Goal } from "../../fleet/update/goal.ts";
import type { ReleaseFile } from "../../release/file.ts";
import { readMetadata } from "../../release/format/metadata.ts";
import { uploadImage } from "../../release/store/uploads.ts";
import { versionMismatch } from "../../updates/client/file.ts";
import { validateRequest } from "../../updates/client/validate.ts";
import type { RegistryFlags } from "../options/registry.ts";
import type { Print } from "../output.ts";
import { openSource } from "../release/source.ts";
import { pinImage } from "../update/image.ts";
import { rejectionText } from "../update/text.ts";
import { hasValueFlags, type ValueFlags } from "../values/options.ts";

export type GoalFlags = Omit<Goal, "hasValues"> & RegistryFlags & ValueFlags;

/** A tag is resolved here, once for all clusters. The version tells which clusters are newer. */
export async function goalOf(
  flags: GoalFlags,
  file: ReleaseFile | undefined,
  print: Print,
  open = openSource,
): Promise<Goal> {
  const { to, acceptRisk, allowNotRecommended, allowUnhealthy, waive, rollbackAfter, keepRepository } = flags;
  if (!to && !flags.toImage) throw new Error("name the release with --to or --to-image");
  if (keepRepository && (file || !flags.toImage)) throw new Error("--keep-repository goes with an image in a registry");
  const hasValues = hasValueFlags(flags);
  const request = { to, acceptRisk, allowNotRecommended, allowUnhealthy, waive, rollbackAfter, hasValues };
  const named = file ? uploadImage(file.digest) : flags.toImage;
  const rejection = validateRequest({ ...request, toImage: named }) ?? (file && versionMismatch(to, file));
  if (rejection) throw new Error(rejectionText(rejection));
  if (file) return { ...request, to: file.version, toImage: named };
  const toImage = named && (await pinImage(named, flags, print));
  const goal = { ...request, toImage, keepRepository };
  if (to || !toImage) return goal;
  const { files } = await open(toImage, flags).catch((error: unknown) => {
    const advice = "Nothing was requested. With a digest and --to VERSION, this machine need not read that image.";
    throw new Error(`${messageOf(error)}\n${advice}`, { cause: error });
  });
  return { ...goal, to: readMetadata(files, []).version };
}
