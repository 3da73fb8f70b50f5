// A graph as an OCI artifact. The tag that clusters read, and the tag of each change, hold the same format.
import { createManifest, type ImageSource, jsonBytes, type Manifest, maxDocumentBytes } from "../registry/oci.ts";
import { putBytes, readSmallBlob, type Repository } from "../registry/oci.ts";
import { type Change, GraphError, graphFormat, parseChanges } from "./changes.ts";

export const graphTag = "keelson-channels";
const graphType = "application/vnd.keelson.channels+json";

export async function readChanges(source: ImageSource, { config }: Manifest, what: string): Promise<Change[]> {
  if (config?.mediaType !== graphType || config.size > maxDocumentBytes)
    throw new GraphError(`${what} is damaged: it is not an update graph`);
  return parseChanges(await readSmallBlob(source, config), what);
}

/** Uploads the content, and returns the manifest that is still to be put under `tag`. */
export async function uploadChanges(target: Repository, changes: readonly Change[], tag: string): Promise<Manifest> {
  const bytes = jsonBytes({ format: graphFormat, changes });
  if (bytes.length > maxDocumentBytes)
    throw new Error(`the graph would be larger than ${maxDocumentBytes} bytes, which clusters do not read`);
  const config = await putBytes(target, graphType, bytes);
  // Deleting a manifest deletes all its tags, so each tag gets a manifest of its own.
  return createManifest({ config, layers: [config], annotations: { "org.opencontainers.image.ref.name": tag } });
}
