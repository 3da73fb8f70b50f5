import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { Readable } from "node:stream";
import { readLayout } from "../src/release/archive/layout.ts";
import { pushRelease } from "../src/release/registry/push.ts";
import { signRelease } from "../src/release/signatures/sign.ts";

export type ServedRelease = { image: string; keyFile: string; close: () => void };

/** Signs a release and serves it as a registry on loopback, so that the benchmark needs no outside program. */
export async function serveSigned(dir: string, scratch: string): Promise<ServedRelease> {
  const [file, keyFile] = [join(scratch, "release.tar"), join(scratch, "key.pub")];
  const { privateKey, publicKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  writeFileSync(keyFile, publicKey.export({ type: "spki", format: "pem" }));
  await pushRelease(dir, file);
  await signRelease(file, privateKey);
  const { source, manifest } = await readLayout(file);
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
  return { image: `127.0.0.1:${port}/release@${manifest.digest}`, keyFile, close };
}
