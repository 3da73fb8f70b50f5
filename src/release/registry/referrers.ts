import { nextPage } from "../../api/http.ts";
import { isTransient } from "../http/retry.ts";
import type { HttpResponse } from "../http/request.ts";
import { type Descriptor, maxDocumentBytes, mediaTypes, parseManifest } from "./oci.ts";
import { LoginError, type Send } from "./session.ts";
import { statusError } from "./status-error.ts";

const maxPages = 32;
const request = { headers: { accept: mediaTypes.index }, maxBytes: maxDocumentBytes };

/**
 * Asks the referrers API. Undefined if the registry has none, which it should say with a 404. Some answer 400, 401, 403,
 * 405 or 406, or 200 with something else. An outage is an error. A wrong login shows when the tag is read instead.
 */
export async function referrersFromApi(send: Send, digest: string): Promise<Descriptor[] | undefined> {
  let response = await send(`referrers/${digest}`, request).catch((error: unknown) => {
    if (error instanceof LoginError) return undefined;
    throw error;
  });
  if (!response || (response.status !== 200 && !isTransient(response))) {
    response?.discard();
    return undefined;
  }
  const found: Descriptor[] = [];
  for (let pages = 1; ; pages++) {
    if (response.status !== 200) throw await statusError(response, `list what refers to ${digest}`);
    const bytes = await response.bytes();
    if (pages === 1 && !isIndex(response, bytes)) return undefined;
    found.push(...parseManifest(bytes).manifests);
    const next: URL | undefined = nextPage(response.headers.link, response.url);
    if (!next) return found;
    if (pages === maxPages) throw new Error(`what refers to ${digest} fills more than ${pages} pages`);
    response = await send(next, request);
  }
}

/** An answer without an index's content type counts only if it lists something. */
function isIndex({ headers }: HttpResponse, bytes: Buffer): boolean {
  if (headers["content-type"]?.startsWith(mediaTypes.index)) return true;
  try {
    return parseManifest(bytes).manifests.length > 0;
  } catch {
    return false;
  }
}
