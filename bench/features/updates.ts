// Pruning and rollback, each on a cluster that is updated from a signed file.
import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringAt } from "../../src/api/json.ts";
import { isKind, kinds } from "../../src/api/kinds.ts";
import { groupKind, type KubeObject, objectKey, refOf } from "../../src/api/object.ts";
import { managedLabel } from "../../src/desired/stamp.ts";
import { policyMetadata } from "../../src/release/format/policy.ts";
import { bodyOf } from "../../src/release/format/release.ts";
import { pushRelease } from "../../src/release/registry/push.ts";
import { signRelease } from "../../src/release/signatures/sign.ts";
import { type Arena, inArena, type Releases } from "../arena.ts";
import { component, writeRelease } from "../generate.ts";
import { loadPayload, type Payload } from "../prepare.ts";
import type { Result } from "../result.ts";
import { measureChange, type Setup } from "./usage.ts";

/** `content` is the version that the objects are made for. */
function release(dir: string, version: string, components: number, content = version): Promise<Payload> {
  const objectsOf = (name: string) => component(name, content);
  return loadPayload(writeRelease(join(dir, version), version, components, objectsOf, policyMetadata(false, true)));
}

/** Installs `from`. `play` gets the arguments of the command that updates to `to`. */
async function onceInstalled(
  { keelson, dir }: Setup,
  releases: Releases,
  play: (arena: Arena, update: string[]) => Promise<Result[]>,
): Promise<Result[]> {
  const { from, to } = releases;
  const [file, keyFile] = [join(dir, "release.tar"), join(dir, "key.pub")];
  const { privateKey, publicKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  writeFileSync(keyFile, publicKey.export({ type: "spki", format: "pem" }));
  await pushRelease(to.dir, file);
  await signRelease(file, privateKey);
  const install = async (arena: Arena): Promise<Result[]> => {
    arena.world.moveTo(from);
    arena.subject.start(from, `--trusted-key=${keyFile}`);
    await arena.until(() => arena.isAt(from));
    arena.world.moveTo(to);
    return play(arena, ["update", file]);
  };
  return inArena(releases, keelson, install, { audit: false });
}

/** The cluster must have the objects of `current`, and of `dropped` only the namespaces and CRDs, which are never pruned. */
async function assertHolds({ admin }: Arena, current: Payload, dropped: Payload): Promise<void> {
  const left = dropped.wanted.filter(({ ref }) => isKind(ref, kinds.namespace, kinds.crd));
  const expected = new Map([...left, ...current.wanted].map((manifest) => [manifest.key, versionIn(bodyOf(manifest))]));
  const found = new Map<string, string | undefined>();
  const kindsOf = new Map([...current.wanted, ...dropped.wanted].map(({ ref }) => [groupKind(ref), ref]));
  for (const { apiVersion, kind } of kindsOf.values()) {
    const { items } = await admin.list({ apiVersion, kind, labelSelector: `${managedLabel}=true` });
    for (const object of items) found.set(objectKey(refOf(object)), versionIn(object));
  }
  assert.deepEqual(found, expected);
}

const versionIn = (object: KubeObject): string | undefined => stringAt(object, "data", "version");

/** An update that drops `count` components, and leaves as many unchanged. */
export async function pruning(setup: Setup, count: number): Promise<Result[]> {
  const from = await release(setup.dir, "1.0.0", 2 * count);
  const to = await release(setup.dir, "1.1.0", count, "1.0.0");
  return onceInstalled(setup, { from, to }, async (arena, update) => {
    const results = await measureChange("pruning", setup.keelson, arena, update);
    await assertHolds(arena, to, from);
    return results;
  });
}

/** The rollback of an update that changed each of `count` components, and added one for every eight. */
export async function rollback(setup: Setup, count: number): Promise<Result[]> {
  const from = await release(setup.dir, "1.0.0", count);
  const to = await release(setup.dir, "1.1.0", count + count / 8);
  return onceInstalled(setup, { from, to }, async (arena, update) => {
    await measureChange("update", setup.keelson, arena, update);
    await assertHolds(arena, to, from);
    arena.world.moveTo(from);
    const results = await measureChange("rollback", setup.keelson, arena, ["rollback"]);
    await assertHolds(arena, from, to);
    return results;
  });
}
