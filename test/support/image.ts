import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join, normalize } from "node:path";
import { buffer } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { pack } from "tar-stream";
import { digestOfBytes } from "../../src/release/registry/digests.ts";
import { createManifest, jsonBytes, mediaTypes, putBytes } from "../../src/release/registry/oci.ts";
import { parseImageReference } from "../../src/release/registry/reference.ts";
import { openRepository } from "../../src/release/registry/repository.ts";

const root = fileURLToPath(new URL("../..", import.meta.url));

/** The files that the Containerfile copies, at the same paths. */
function keelsonLayer(prelude: string): Promise<Buffer> {
  const built = readdirSync(join(root, "dist"), { recursive: true, encoding: "utf8" })
    .map((path) => `dist/${path}`)
    .filter((path) => !path.startsWith("dist/types") && statSync(join(root, path)).isFile());
  const openpgp = ["package.json", "LICENSE", "dist/node/openpgp.mjs"].map((path) => `node_modules/openpgp/${path}`);
  const archive = pack();
  const add = (name: string, content: string | Buffer, mode = 0o644) =>
    archive.entry({ name, mode, mtime: new Date(0) }, content);
  for (const path of ["package.json", "LICENSE", ...openpgp, ...built].toSorted())
    add(`opt/keelson/${path}`, readFileSync(join(root, path)));
  // A script and not a link, since a small base image may have no /usr/bin/env.
  add("usr/local/bin/keelson", `#!/bin/sh\n${prelude}\nexec node /opt/keelson/dist/keelson.js "$@"\n`, 0o755);
  archive.finalize();
  return buffer(archive);
}

/** Pushes the registry's `node:1` with one more layer, and returns the new image's pull spec, by digest. */
async function pushWithLayer(registry: string, name: string, tar: Buffer, settings: object): Promise<string> {
  const open = (repository: string, actions: "pull" | "pull,push") =>
    openRepository(parseImageReference(`${registry}/${repository}`), actions, { plainHttp: true });
  const [source, target] = [open("node", "pull"), open(name, "pull,push")];
  const base = await source.manifest("1");
  if (!base?.config) throw new Error(`${registry}/node:1 must be an image of one platform that holds Node.js`);
  for (const layer of base.layers) await target.putBlob(layer, () => source.blob(layer));

  const config = JSON.parse((await buffer(source.blob(base.config))).toString());
  config.rootfs.diff_ids.push(digestOfBytes(tar));
  config.history?.push({ created_by: name });
  config.config = { ...config.config, ...settings };
  const manifest = createManifest({
    config: await putBytes(target, mediaTypes.config, jsonBytes(config)),
    layers: [
      ...base.layers.map((layer) =>
        layer.mediaType.includes("docker") ? { ...layer, mediaType: mediaTypes.layer } : layer,
      ),
      await putBytes(target, mediaTypes.layer, gzipSync(tar, { level: 1 })),
    ],
  });
  await target.putManifest(manifest, "test");
  return `${registry}/${name}@${manifest.digest}`;
}

/**
 * Assembles Keelson's image with no container engine: `dist/` on top of the registry's `node:1`, which needs `node` and
 * `/bin/sh`. Like the Containerfile's, it runs as user 65532. Returns its pull spec, by digest. `prelude` is shell
 * code that runs before the command, to make another version of the image, or a broken one.
 */
export async function pushKeelsonImage(registry: string, prelude = ""): Promise<string> {
  const settings = { User: "65532", Entrypoint: ["keelson"], Cmd: undefined, WorkingDir: "/opt/keelson" };
  return pushWithLayer(registry, "keelson", await keelsonLayer(prelude), settings);
}

/**
 * Assembles an image from this machine's `valkey-server` and `valkey-cli`, with their libraries. `prelude` is shell
 * code that runs before the server.
 */
export async function pushValkeyImage(registry: string, prelude: string): Promise<string> {
  const archive = pack();
  const add = (path: string, content: string | Buffer) =>
    archive.entry({ name: path.slice(1), mode: 0o755, mtime: new Date(0) }, content);
  const files = new Set<string>();
  for (const [name, first] of Object.entries({ "valkey-server": prelude, "valkey-cli": "" })) {
    const found = (process.env.PATH ?? "").split(":").find((folder) => existsSync(join(folder, name)));
    if (!found) throw new Error(`this test needs ${name} on the PATH`);
    // Each keeps its path, since a program may find its libraries relative to itself.
    const program = realpathSync(join(found, name));
    const libraries = execFileSync("ldd", [program], { encoding: "utf8" }).match(/\/\S+/g) ?? [];
    for (const path of [program, ...libraries]) files.add(normalize(path));
    add(`/opt/scripts/${name}`, `#!/bin/sh\n${first}\nexec '${program}' "$@"\n`);
  }
  for (const path of files) add(path, readFileSync(path));
  archive.finalize();
  return pushWithLayer(registry, "valkey", await buffer(archive), { Env: ["PATH=/opt/scripts:/usr/bin:/bin"] });
}
