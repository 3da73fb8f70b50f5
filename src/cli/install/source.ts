import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import type { KubeObject } from "../../api/object.ts";
import { defaultNamespace } from "../../api/operator-refs.ts";
import { secretsOf, seedImage } from "../../release/store/secrets.ts";
import { readLayout } from "../../release/archive/layout.ts";
import { packRelease } from "../../release/archive/pack.ts";
import { kindOfSource, openRelease } from "../../release/open.ts";
import { parseRelease } from "../../release/format/parse.ts";
import type { RegistryOptions } from "../../release/registry/options.ts";
import type { Release } from "../../release/format/release.ts";
import { readCopiedImages } from "../../release/images/copied.ts";
import { attachedSignatures } from "../../release/signatures/cosign.ts";
import { parseTrustedKey } from "../../release/signatures/trust.ts";
import { verifyRelease } from "../../release/signatures/verify.ts";
import { shortHash } from "../../api/hash.ts";
import { unusedImagesNote } from "../release/file-notes.ts";
import type { InstallOptions } from "./options.ts";

export type Source = {
  /** For files, `image` is the name of the stored copy. */
  release: Release;
  /** The Secrets that store the release, if it is not in a registry. */
  seed: KubeObject[];
  /** The names of the keys whose signatures were verified. */
  signedBy: string[];
  warnings: string[];
};

/** Names each key so that it is a valid ConfigMap key. A hash distinguishes two files with the same name. */
export async function readKeys(paths: string[]): Promise<Record<string, string>> {
  const entries = paths.map(async (path) => {
    const text = await readFile(path, "utf8");
    await parseTrustedKey(text, path);
    const name = basename(path).replaceAll(/[^\w.-]/g, "-");
    return [`${shortHash(text).slice(0, 6)}-${name.slice(0, 100)}`, text] as const;
  });
  return Object.fromEntries(await Promise.all(entries));
}

/** Checks the release before anything is written, so that one which the operator would refuse changes nothing. */
export async function readSource(
  source: string,
  keys: Record<string, string>,
  registry: RegistryOptions,
  { profile, signatureStore }: InstallOptions,
): Promise<Source> {
  const kind = await kindOfSource(source);
  const { files, image: found, digest } = await openRelease(source, registry);
  const stored = kind === "registry" ? undefined : await packRelease(files);
  const image = stored ? seedImage(stored.digest) : found;
  const layout = kind === "file" ? await readLayout(source) : undefined;
  const trusted = await Promise.all(
    Object.entries(keys).map(async ([name, text]) => ({ keys: [await parseTrustedKey(text, name)] })),
  );
  const verified =
    digest && trusted.length > 0
      ? await verifyRelease(layout ? seedImage(digest) : image, {
          ...registry,
          trusted,
          signatureStores: signatureStore?.map((url) => ({ url })),
          file: layout && { path: source, signatures: await attachedSignatures(layout.source, digest) },
        })
      : undefined;
  const release = parseRelease(files, { image, profile });
  if (release.manifests.length === 0)
    throw new Error(`${source} has no manifest for ${profile ? `the profile ${profile}` : "the default profile"}`);
  const hasImages = Boolean(layout && (await readCopiedImages(layout.source, layout.manifest.digest)));
  return {
    release,
    seed: stored ? secretsOf(stored, defaultNamespace) : [],
    signedBy: verified?.signedBy ?? [],
    warnings: hasImages ? [unusedImagesNote(source)] : [],
  };
}
