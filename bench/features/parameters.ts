import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringAt } from "../../src/api/json.ts";
import { kinds } from "../../src/api/kinds.ts";
import { type KindRef, type KubeObject, objectKey } from "../../src/api/object.ts";
import { defaultNamespace } from "../../src/api/operator-refs.ts";
import { managedLabel } from "../../src/desired/stamp.ts";
import { requestedValuesSecret } from "../../src/desired/values/requested.ts";
import { policyMetadata } from "../../src/release/format/policy.ts";
import { defaultProfile } from "../../src/release/format/release.ts";
import { declarationsFile, writeDeclarations } from "../../src/release/values/declarations.ts";
import type { Definitions } from "../../src/release/values/definitions.ts";
import { referenceTo } from "../../src/release/values/references.ts";
import { type Arena, inArena } from "../arena.ts";
import { writeRelease } from "../generate.ts";
import { loadPayload } from "../prepare.ts";
import type { Result } from "../result.ts";
import { measureChange, operatorUsage, type Setup } from "./usage.ts";

const configMaps = 5;

/** The component `name` has a parameter of the same name, which all of its objects depend on. */
function objectsOf(name: string): KubeObject[] {
  const [labels, annotations] = [{ app: name }, { "checksum/config": referenceTo(`${name}.checksum`) }];
  const containers = [{ name, image: "registry.example/web:1.0.0" }];
  const secrets = ["password", "key", "certificate"].map((key) => [key, referenceTo(`${name}.${key}`)] as const);
  return [
    { ...kinds.namespace, metadata: { name } },
    { ...kinds.secret, metadata: { namespace: name, name }, stringData: Object.fromEntries(secrets) },
    ...Array.from({ length: configMaps }, (_, index) => ({
      ...kinds.configMap,
      metadata: { namespace: name, name: `config-${index}` },
      data: { host: referenceTo(name), text: `url: https://${referenceTo(name)}/${index}\n`.repeat(20) },
    })),
    {
      ...kinds.deployment,
      metadata: { namespace: name, name },
      spec: {
        selector: { matchLabels: labels },
        template: { metadata: { labels, annotations }, spec: { containers } },
      },
    },
  ];
}

function definitionsOf(name: string): Definitions {
  const summed = objectKey({ ...kinds.configMap, namespace: name, name: "config-0" });
  return {
    [`${name}.password`]: { type: "random", length: 24, alphabet: "abcdefghijklmnopqrstuvwxyz0123456789" },
    [`${name}.key`]: { type: "key", algorithm: "ec", curve: "P-256", encoding: "sec1" },
    [`${name}.certificate`]: {
      type: "certificate",
      key: `${name}.key`,
      subject: [["CN", name]],
      dnsNames: [referenceTo(name)],
      ipAddresses: [],
      lifetimeSeconds: 365 * 86_400,
      isCa: false,
      keyUsages: 1,
      extendedKeyUsages: [],
    },
    [`${name}.checksum`]: { type: "checksum", base: name, of: [name], objects: [summed] },
  };
}

/** What each object of a kind that Keelson manages has at `path`. */
async function fieldsOf({ admin }: Arena, kind: KindRef, ...path: string[]): Promise<(string | undefined)[]> {
  const { items } = await admin.list({ ...kind, labelSelector: `${managedLabel}=true` });
  return items.map((object) => stringAt(object, ...path));
}

/** Installs a release with `count` parameters and four times as many generated values, and then changes every parameter. */
export async function parameters({ keelson, dir }: Setup, count: number): Promise<Result[]> {
  const names = Array.from({ length: count }, (_, index) => `part${index}`);
  writeRelease(dir, "1.0.0", count, objectsOf, policyMetadata(false, true));
  const declared = Object.fromEntries(names.map((name) => [name, { type: "string" as const }]));
  const definitions = Object.fromEntries(names.flatMap((name) => Object.entries(definitionsOf(name))));
  writeFileSync(join(dir, declarationsFile), writeDeclarations(declared, { [defaultProfile]: definitions }));
  const release = await loadPayload(dir);

  const play = async (arena: Arena): Promise<Result[]> => {
    const { admin, subject } = arena;
    const passwords = () => fieldsOf(arena, kinds.secret, "data", "password");
    const renewed = async () => [
      ...(await fieldsOf(arena, kinds.secret, "data", "certificate")),
      ...(await fieldsOf(arena, kinds.deployment, "spec", "template", "metadata", "annotations", "checksum/config")),
    ];
    const values = Object.fromEntries(names.map((name) => [name, `${name}.old.example`]));
    await admin.apply(requestedValuesSecret(defaultNamespace, { values }));
    subject.start(release);
    const name = "parameters, install";
    const install = [
      { name, value: await arena.until(() => arena.isAt(release)), unit: "s" },
      ...operatorUsage(name, subject),
    ];
    const before = { passwords: await passwords(), renewed: await renewed() };
    assert.equal(new Set(before.passwords).size, count, "unlike passwords");

    const args = ["values", "set", ...names.map((one) => `${one}=${one}.new.example`)];
    const change = await measureChange("parameters, values set", keelson, arena, args);
    const hosts = await fieldsOf(arena, kinds.configMap, "data", "host");
    assert.equal(hosts.filter((host) => host?.endsWith(".new.example")).length, configMaps * count, "new values");
    assert.equal(
      new Set([...before.renewed, ...(await renewed())]).size,
      4 * count,
      "old and new certificates and checksums",
    );
    assert.deepEqual(await passwords(), before.passwords);
    return [...install, ...change];
  };
  return inArena({ from: release, to: release }, keelson, play, { audit: false });
}
