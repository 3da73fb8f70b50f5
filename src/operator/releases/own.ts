// The release in the operator's own folder.
import { parseReleaseState } from "../../api/release-state.ts";
import type { KubeClient } from "../../kube/client.ts";
import { digestOfFiles } from "../../release/format/files.ts";
import { listReleaseFolder } from "../../release/format/folder.ts";
import type { Release } from "../../release/format/release.ts";
import { ReleaseSecrets } from "../../release/store/secrets.ts";
import type { Inputs } from "../inputs.ts";
import type { OperatorOptions } from "../options.ts";

/** A release whose parsing has begun. */
export type Parsing = { release: Promise<Release>; cancel?: () => void };

type Sources = { client: KubeClient; inputs: Inputs; options: OperatorOptions };

/** After a restart, the index of the stored copy gives the same release sooner than the parser does. */
export async function ownRelease({ release, cancel }: Parsing, sources: Sources): Promise<Release> {
  const done = new AbortController();
  const indexed = fromIndex(sources, done.signal).catch(() => undefined);
  try {
    return await Promise.race([release, indexed.then((found) => found ?? release)]);
  } finally {
    done.abort();
    cancel?.();
  }
}

/** Undefined unless the cluster has an index that was made from the very files that are in the folder. */
async function fromIndex({ client, inputs, options }: Sources, signal: AbortSignal): Promise<Release | undefined> {
  const { releaseImage: image, releaseFolder, namespace, profile, exclude } = options;
  await inputs.listed("state");
  const stored = parseReleaseState(inputs.get("state")).status.stored?.find((one) => one.image === image);
  if (!stored || releaseFolder === undefined || signal.aborted) return undefined;
  const [{ bytes }, { readIndex }] = await Promise.all([
    new ReleaseSecrets(client, namespace).load(stored.digest),
    import("../../release/store/release-index.ts"),
  ]);
  const release = await readIndex(bytes, { image, profile, exclude });
  if (!release?.filesDigest || signal.aborted) return undefined;
  return release.filesDigest === digestOfFiles(listReleaseFolder(releaseFolder)) ? release : undefined;
}
