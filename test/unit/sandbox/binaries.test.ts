import { createHash } from "node:crypto";
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { pack } from "tar-stream";
import { afterEach, assert, beforeEach, expect, test } from "vitest";
import { findBinaries } from "../../../src/sandbox/binaries.ts";
import { serve } from "../../support/http.ts";

let home: string;
let progress: string[];
beforeEach(() => {
  home = mkdtempSync(join(tmpdir(), "keelson test "));
  progress = [];
});
afterEach(() => rmSync(home, { recursive: true }));

const cached = () => readdirSync(join(home, ".cache/keelson"));
const installed = `kubernetes-1.34-${process.platform}-${process.arch}`;

function find(env: NodeJS.ProcessEnv, archive?: { url: string; sha512: string }) {
  const chosen = () => archive ?? assert.fail("nothing should be downloaded");
  return findBinaries({ HOME: home, ...env }, (line) => progress.push(line), chosen);
}

function programs(folder: string, names: string[], script = ""): string {
  const dir = join(home, folder);
  mkdirSync(dir, { recursive: true });
  for (const name of names) writeFileSync(join(dir, name), `#!/bin/sh\nPATH=/usr/bin:/bin\n${script}`, { mode: 0o755 });
  return dir;
}

/** Serves an archive as GitHub does, behind a redirect. */
async function serveArchive({ names = ["etcd", "kube-apiserver", "kubectl"], status = 200, cut = false } = {}) {
  const tar = pack();
  for (const name of names) tar.entry({ name: `controller-tools/envtest/${name}` }, `the ${name}`);
  tar.finalize();
  const bytes = gzipSync(await buffer(tar));
  const archive = { url: "", sha512: createHash("sha512").update(bytes).digest("hex"), downloads: 0 };
  const { url } = await serve((request, response) => {
    if (request.url !== "/asset") return void response.writeHead(302, { location: "/asset" }).end();
    archive.downloads++;
    response.writeHead(status, { "content-length": bytes.length });
    if (cut) response.write(bytes.subarray(0, 20), () => response.destroy());
    else response.end(bytes);
  });
  archive.url = `${url}/envtest.tar.gz`;
  return archive;
}

test("KUBEBUILDER_ASSETS comes before PATH", async () => {
  const [assets, PATH] = ["assets", "bin"].map((folder) => programs(folder, ["etcd", "kube-apiserver"]));
  expect(await find({ KUBEBUILDER_ASSETS: assets, PATH })).toEqual({
    etcd: `${assets}/etcd`,
    apiServer: `${assets}/kube-apiserver`,
  });
});

test("an incomplete KUBEBUILDER_ASSETS is an error, not a reason to look elsewhere", async () => {
  const env = { KUBEBUILDER_ASSETS: programs("assets", ["etcd"]), PATH: programs("bin", ["etcd", "kube-apiserver"]) };
  await expect(find(env)).rejects.toThrow("must hold both etcd and kube-apiserver");
});

test("the two servers may be in different folders of PATH", async () => {
  const [a, b] = [programs("a", ["etcd"]), programs("b", ["kube-apiserver"])];
  expect(await find({ PATH: `${a}:${b}` })).toEqual({ etcd: `${a}/etcd`, apiServer: `${b}/kube-apiserver` });
});

const copyingArguments = `mkdir -p "$4/bin" && cd "$4/bin" && echo "$@" | tee etcd kube-apiserver kubelet && chmod +x *`;

test.each(["micromamba", "mamba", "conda"])("%s installs from conda-forge alone", async (name) => {
  const { etcd } = await find({ PATH: programs("bin", [name], copyingArguments) });
  expect(readFileSync(etcd, "utf8")).toContain("--override-channels --channel conda-forge kubernetes-server=1.34 etcd");
  expect(readdirSync(dirname(etcd))).toEqual(["etcd", "kube-apiserver"]);
  expect(cached()).toEqual([installed]);
});

const failingConda = () => ({ PATH: programs("bin", ["conda"], "echo nothing provides etcd; exit 1") });

test("when conda fails, the archive is downloaded", async () => {
  expect(readFileSync((await find(failingConda(), await serveArchive())).etcd, "utf8")).toBe("the etcd");
});

test("when conda and the download both fail, the error has both causes", async () => {
  const archive = await serveArchive({ status: 404 });
  await expect(find(failingConda(), archive)).rejects.toThrow(/nothing provides etcd\n.*answered 404/);
});

test("the archive is downloaded once for concurrent and later callers", async () => {
  const archive = await serveArchive();
  const [first, second] = await Promise.all([find({}, archive), find({}, archive)]);
  expect([second, await find({})]).toEqual([first, first]);
  expect(archive.downloads).toBe(1);
  expect(progress).toContain("Waiting for another process to install the servers");
  expect(cached()).toEqual([installed]);
});

test("the downloaded servers are executable", async () => {
  const { apiServer } = await find({}, await serveArchive());
  expect(readFileSync(apiServer, "utf8")).toBe("the kube-apiserver");
  expect(statSync(apiServer).mode & 0o100).toBe(0o100);
});

test("a download reports its progress", async () => {
  await find({}, await serveArchive());
  expect(progress).toContain("Downloaded 100% of 1 MiB");
});

test.each([
  [
    "has another hash",
    async () => ({ ...(await serveArchive()), sha512: "00" }),
    /SHA-512 \w{128}, and should have 00/,
  ],
  ["is cut short", () => serveArchive({ cut: true }), /connection was cut/],
  ["lacks a server", () => serveArchive({ names: ["etcd"] }), /does not hold both programs/],
])("an archive that %s leaves nothing in the cache", async (_, start, message) => {
  await expect(find({}, await start())).rejects.toThrow(message);
  expect(cached()).toEqual([]);
});

test.each([
  ["a damaged cache", () => programs(`.cache/keelson/${installed}/bin`, ["etcd"])],
  ["the lock of a killed install", () => utimesSync(programs(`.cache/keelson/${installed}.lock`, []), 0, 0)],
])("%s is replaced", async (_, leave) => {
  leave();
  expect(readFileSync((await find({}, await serveArchive())).etcd, "utf8")).toBe("the etcd");
  expect(cached()).toEqual([installed]);
});

test.each(["1.31", "v1.31.2", " 1.31\r"])("servers that have the version %j are used", async (version) => {
  const [old, PATH] = ["1.3.1", "1.31.2"].map((has) =>
    programs(has, ["etcd", "kube-apiserver"], `echo Kubernetes v${has}`),
  );
  const { etcd } = await find({ KEELSON_KUBERNETES_VERSION: version, KUBEBUILDER_ASSETS: old, PATH });
  expect(etcd).toBe(`${PATH}/etcd`);
});

test("a version that is not on this machine is installed beside the others", async () => {
  programs("bin", ["etcd", "kube-apiserver"], "echo Kubernetes v1.30.1");
  const { etcd } = await find({
    KEELSON_KUBERNETES_VERSION: "1.3",
    PATH: programs("bin", ["conda"], copyingArguments),
  });
  expect(readFileSync(etcd, "utf8")).toContain("kubernetes-server=1.3 etcd");
  expect(cached()).toEqual([installed.replace("1.34", "1.3")]);
});

test.each([
  ["latest", () => ({}), "is not a Kubernetes version"],
  ["1.29", () => ({}), "Kubernetes 1.29 needs micromamba, mamba or conda"],
  ["1.29", failingConda, "nothing provides etcd"],
])("the version %s is never replaced by the archive's", async (version, env, message) => {
  await expect(find({ KEELSON_KUBERNETES_VERSION: version, ...env() })).rejects.toThrow(message);
});
