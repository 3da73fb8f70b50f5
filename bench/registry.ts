import { once } from "node:events";
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { readLayout } from "../src/release/archive/layout.ts";

/** Serves a release file as a registry on loopback, so that the benchmark needs no outside program. */
export async function serveReleaseFile(path: string): Promise<{ image: string; close: () => void }> {
  const { source, manifest } = await readLayout(path);
  const server = createServer(({ url = "" }, response) => {
    const name = /\/(?:manifests|blobs)\/([^/?]+)/.exec(url)?.[1] ?? "";
    const blob = source.blobs.get(source.tags.get(name)?.digest ?? name);
    if (blob) Readable.from(blob.content()).pipe(response);
    else response.writeHead(404).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const address = server.address();
  const port = typeof address === "object" ? address?.port : undefined;
  const close = (): void => server.close().closeAllConnections();
  return { image: `127.0.0.1:${port}/release@${manifest.digest}`, close };
}
