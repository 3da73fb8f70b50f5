import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { clusterVersionRef, isKind, kinds } from "../src/api/kinds.ts";
import type { ObjectRef } from "../src/api/object.ts";
import { defaultNamespace } from "../src/api/operator-refs.ts";
import { sleep } from "../src/kube/backoff.ts";
import { readReleaseFolder } from "../src/release/format/folder.ts";
import { verificationAnnotation } from "../src/release/signatures/trust.ts";
import { type AuditedRequest, auditMark, writesBy } from "../test/support/audit.ts";
import { type Arena, inArena } from "./arena.ts";
import { generateRelease } from "./generate.ts";
import { loadPayload, type Payload } from "./prepare.ts";
import { serveSigned } from "./registry.ts";
import { median, type Result } from "./result.ts";

const keelson = [process.execPath, fileURLToPath(new URL("../dist/keelson.js", import.meta.url))];
const repairsAtRest = 8;
const paceMs = 100;

/** An update that the running operator pulls: the time to its first write, what it costs repairs, and its memory. */
export async function benchUpdates(idleSeconds: number, releaseDirs?: { from: string; to: string }): Promise<Result[]> {
  const scratch = mkdtempSync(join(tmpdir(), "keelson-bench-"));
  try {
    const from = await offline(join(scratch, "from"), releaseDirs?.from, "1.0.0");
    const to = await offline(join(scratch, "to"), releaseDirs?.to, "1.1.0");
    const { image, keyFile, close } = await serveSigned(to.dir, scratch);
    const play = async (arena: Arena): Promise<Result[]> => [
      ...(await request(arena, image, keyFile)),
      ...(await complete(arena, idleSeconds)),
    ];
    return await inArena({ from, to: { ...to, image } }, keelson, play).finally(close);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** A copy without the ConfigMap that names signature stores, since those of a real release are on the internet. */
async function offline(dir: string, given: string | undefined, version: string): Promise<Payload> {
  if (given) cpSync(given, dir, { recursive: true, dereference: true });
  else generateRelease(dir, version, 800);
  for (const [name, bytes] of await readReleaseFolder(dir))
    if (Buffer.from(bytes).includes(verificationAnnotation)) rmSync(join(dir, name));
  return loadPayload(dir);
}

async function request(arena: Arena, image: string, keyFile: string): Promise<Result[]> {
  const { from, admin, sandbox, subject, world } = arena;
  world.moveTo(from);
  subject.start(from, `--trusted-key=${keyFile}`);
  await arena.until(() => arena.isAt(from));
  await sleep(3_000);

  // Each is deleted once, since the repair of an object that is fought over is put off on purpose.
  const victims = from.wanted
    .filter(({ ref, createOnly }) => isKind(ref, kinds.configMap) && !createOnly && !ref.name.startsWith("admin-"))
    .map(({ ref }) => ref);
  const deleted: ObjectRef[] = [];
  const repair = async (): Promise<number[]> => {
    await sleep(paceMs);
    const victim = victims[deleted.length];
    if (!victim) return [];
    deleted.push(victim);
    await admin.delete(victim);
    return [1000 * (await arena.until(async () => (await admin.get(victim)) !== undefined))];
  };
  const [atRest, meanwhile]: [number[], number[]] = [[], []];
  for (let round = 0; round < repairsAtRest; round++) atRest.push(...(await repair()));

  const isOfUpdate = ({ resource, subresource, namespace, name }: AuditedRequest): boolean =>
    !subresource &&
    resource !== "events" &&
    !(namespace === defaultNamespace && name?.startsWith("keelson-release-")) &&
    name !== "signatures-managed" &&
    !deleted.some((victim) => resource === "configmaps" && victim.name === name && victim.namespace === namespace);
  subject.resetPeak();
  const [mark, requested] = [auditMark(sandbox), Date.now()];
  await admin.patch(clusterVersionRef, { spec: { desiredUpdate: { image } } });
  const written = (): number[] =>
    writesBy(sandbox, "operator", mark)
      .filter(isOfUpdate)
      .map(({ time }) => time);
  await arena.until(async () => {
    meanwhile.push(...(await repair()));
    return written().length > 0;
  });
  return [
    { name: "request to first write", value: (Math.min(...written()) - requested) / 1000, unit: "s" },
    { name: "repair at rest", value: median(atRest), unit: "ms" },
    { name: "repair while a release is fetched", value: median(meanwhile), unit: "ms" },
    { name: "repair while a release is fetched, slowest", value: Math.max(...meanwhile), unit: "ms" },
  ];
}

async function complete(arena: Arena, idleSeconds: number): Promise<Result[]> {
  const { to, subject, world } = arena;
  world.moveTo(to);
  await arena.until(() => arena.isAt(to));
  await sleep(idleSeconds * 1000);
  return [
    { name: "pulled update, peak memory", value: subject.peakMiB, unit: "MiB" },
    { name: "pulled update, idle memory", value: subject.residentMiB, unit: "MiB" },
  ];
}
