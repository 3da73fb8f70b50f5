import type { Chunks } from "../chunks.ts";
import { isInterrupted } from "../http/errors.ts";
import type { HttpResponse } from "../http/request.ts";
import { algorithmOf } from "./digests.ts";
import type { Descriptor } from "./oci.ts";
import type { Send } from "./session.ts";
import { statusError } from "./status-error.ts";

/** Grows with the size, so that only silence or less than 1 kB a second ends a transfer. */
const timeoutFor = (size: number): number => Math.min(30 * 60_000 + size, 2 ** 31 - 1);

/** Not yet verified. A download that is cut goes on from where it was, for as long as each try gets further. */
export async function* downloadBlob(send: Send, { digest, size }: Descriptor): AsyncGenerator<Uint8Array> {
  const request = { maxBytes: Math.max(size + 1, 2 ** 16), timeoutMs: timeoutFor(size), allowDowngrade: true };
  for (let received = 0; ;) {
    const from = received;
    const response = await send(`blobs/${digest}`, {
      ...request,
      headers: from > 0 ? { range: `bytes=${from}-` } : {},
    });
    const isRange = from > 0 && response.status === 206;
    if (response.status !== 200 && !isRange) throw await statusError(response, `send ${digest}`);
    // A server may ignore the range, and send it all again.
    let position = isRange ? from : 0;
    try {
      for await (const chunk of response.chunks()) {
        const fresh = chunk.subarray(Math.max(received - position, 0));
        position += chunk.length;
        received += fresh.length;
        if (fresh.length > 0) yield fresh;
      }
      return;
    } catch (error) {
      if (received === from || received >= size || !isInterrupted(error)) throw error;
    }
  }
}

export function startUpload(send: Send, digest: string): Promise<HttpResponse> {
  const algorithm = algorithmOf(digest);
  return send(`blobs/uploads/${algorithm === "sha256" ? "" : `?digest-algorithm=${algorithm}`}`, { method: "POST" });
}

/** Sends the whole blob to the upload that `started` opened. */
export async function finishUpload(
  send: Send,
  started: HttpResponse,
  { digest, size }: Descriptor,
  body: () => Chunks,
  // A registry may take minutes to move a large blob into place before it answers.
  idleTimeoutMs = 300_000,
): Promise<HttpResponse> {
  const location = started.headers.location && URL.parse(started.headers.location, started.url.href);
  if (started.status !== 202 || !location) throw await statusError(started, "start an upload");
  started.discard();
  location.search += `${location.search ? "&" : ""}digest=${digest}`;
  const headers = { "content-type": "application/octet-stream", "content-length": String(size) };
  return send(location, { method: "PUT", headers, body, timeoutMs: timeoutFor(size), idleTimeoutMs });
}
