// Gives a cluster its generated values. Each is the stored one, or else taken from the object that holds it, or else made.
import { createHmac } from "node:crypto";
import type { Json } from "../../api/json.ts";
import type { KubeObject, ObjectRef } from "../../api/object.ts";
import { jsonOf, type Manifest } from "../../release/format/release.ts";
import { type Declarations, sourcesOf } from "../../release/values/declarations.ts";
import type { ParameterValue } from "../../release/values/parameters.ts";
import { fillText, referenceTo } from "../../release/values/references.ts";
import { settleCertificates } from "./certificates.ts";
import { type ChecksumDefinition, isUnchanged, summedManifests } from "./checksums.ts";
import { boundedState, type Entry, type GeneratedState } from "./generated-state.ts";
import { LiveValues } from "./live-values.ts";
import { lookupIn } from "./resolve.ts";
import { makeSecret, takeSecret } from "./secrets.ts";

export { type GeneratedState, generatedStateSchema } from "./generated-state.ts";

export type GenerateInputs = {
  declarations: Declarations;
  /** Selected, and not resolved. */
  manifests: readonly Manifest[];
  parameters: Record<string, ParameterValue>;
  salt: string;
  stored: GeneratedState | undefined;
  /** Undefined if the object, or its kind, does not exist. Any other failure must be thrown. */
  readLive: (ref: ObjectRef) => Promise<KubeObject | undefined>;
  now: number;
};

export type GeneratedValues = {
  /** Store it before applying anything that holds the values. */
  state: GeneratedState;
  generated: Record<string, string>;
  /** When to call again. */
  renewAt: number | undefined;
};

type Run = GenerateInputs & {
  entries: Map<string, Entry>;
  generated: Record<string, string>;
  live: LiveValues;
  lookup: (name: string) => Json;
};

/**
 * With nothing to do, it reads nothing and returns an equal state. It throws, with no value in the message, rather than
 * replace a password that it cannot read.
 */
export async function generateValues(inputs: GenerateInputs): Promise<GeneratedValues> {
  const { declarations, manifests, parameters, stored, readLive, now } = inputs;
  const { definitions } = declarations;
  const entries = new Map(Object.entries(stored?.entries ?? {}));
  const live = new LiveValues(declarations, manifests, readLive);
  const generated: Record<string, string> = {};
  const valueOf = lookupIn(declarations, { parameters, generated });
  const used = new Set(Object.entries(definitions).map(([name, { type }]) => `${type} ${name}`));

  const former = [...entries]
    .filter(([id]) => /^(random|key) /.test(id) && !used.has(id))
    .map(([, { value }]) => value);
  for (const [name, definition] of Object.entries(definitions)) {
    if (definition.type !== "random" && definition.type !== "key") continue;
    const id = `${definition.type} ${name}`;
    const entry = entries.get(id) ?? {
      since: now,
      value: takeSecret(definition, await live.readingsOf(name), stored && former) ?? (await makeSecret(definition)),
    };
    entries.set(id, entry);
    generated[name] = entry.value;
  }

  const fill = (template: string): string => fillText(template, valueOf);
  const keyOf = (name: string): string => fill(referenceTo(name));
  const { values, renewAt } = await settleCertificates({ definitions, entries, live, now, fill, keyOf });
  Object.assign(generated, values);

  await settleChecksums(Object.keys(definitions), { ...inputs, entries, generated, live, lookup: valueOf }, new Set());
  return { state: boundedState(entries, (id) => used.has(id)), generated, renewAt };
}

/** A checksum may sum another, which then comes first. */
async function settleChecksums(names: string[], run: Run, started: Set<string>): Promise<void> {
  for (const name of names) {
    const definition = run.declarations.definitions[name];
    if (definition?.type !== "checksum" || started.has(name)) continue;
    started.add(name);
    const summed = summedManifests(definition, run.live);
    const texts = [...definition.of.map(referenceTo), ...summed.map(jsonOf)];
    await settleChecksums(sourcesOf(run.declarations, texts.join()), run, started);
    run.generated[name] = await checksumOf(name, definition, summed, run);
  }
}

async function checksumOf(
  name: string,
  { base, of }: ChecksumDefinition,
  summed: Manifest[],
  run: Run,
): Promise<string> {
  const { entries, live, salt, now, lookup } = run;
  const inputs = createHmac("sha256", salt)
    .update(JSON.stringify([base, of.toSorted().map(lookup)]))
    .digest("hex");
  const id = `checksum ${name}`;
  if (!entries.has(id)) {
    // The running pods have the right content, so their checksum stands for these inputs, whoever computed it.
    const found = (await live.readingsOf(name)).find(({ value }) => value !== undefined)?.value;
    // What is summed may hold this checksum too.
    run.generated[name] = found ?? "";
    const same = found === undefined ? [] : await Promise.all(summed.map((one) => isUnchanged(one, live, lookup)));
    entries.set(id, { since: now, inputs, value: found !== undefined && same.every(Boolean) ? found : inputs });
  }
  const entry = entries.get(id);
  return entry?.inputs === inputs ? entry.value : inputs;
}
