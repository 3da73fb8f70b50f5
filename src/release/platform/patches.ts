// Applies a component's patches with kustomize.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { isKubeObject, objectKey, refOf, type KubeObject } from "../../api/object.ts";
import { parseYamlDocuments, toYaml } from "../../yaml/parse.ts";
import type { BuildContext, InputObject } from "./objects.ts";
import { atField } from "./problems.ts";
import type { LoadedPatch } from "./settings.ts";
import type { Tools } from "./tools.ts";

/** Kustomize keeps fields that it does not know. An annotation would be lost to a patch that sets them all. */
const indexField = "keelsonIndex";
const matchField = (patch: number): string => `keelsonMatch${patch}`;

type Patched = { objects: InputObject[]; unmatched: LoadedPatch[] };

/** A target's kind may be a regular expression. Without a target, the patch itself names its object. */
export function mayMatchKind({ target, patch = "" }: LoadedPatch, kind: string): boolean {
  if (!target) return patch.includes(kind);
  return target["kind"] === kind || !/^\w+$/.test(target["kind"] ?? "");
}

async function kustomize(tools: Tools, bodies: KubeObject[], patches: LoadedPatch[]): Promise<KubeObject[]> {
  const folder = tools.newFolder();
  // Kustomize says nothing of a target that matches no object, so a second patch marks those that it does match.
  const listed = patches.flatMap(({ field: _field, ...patch }, index) => [
    ...(patch.target ? [{ target: patch.target, patch: `- {op: add, path: /${matchField(index)}, value: 1}` }] : []),
    patch,
  ]);
  // The objects are written again because kustomize would read `yes` or `0644` differently from kubectl.
  writeFileSync(join(folder, "objects.yaml"), bodies.map(toYaml).join("---\n"));
  writeFileSync(join(folder, "kustomization.yaml"), toYaml({ resources: ["objects.yaml"], patches: listed }));
  const { stdout } = await tools.run("kustomize", ["build", folder]);
  return parseYamlDocuments(stdout).map(({ value }) => {
    if (!isKubeObject(value)) throw new Error("a patch has left an object without its apiVersion, kind or name");
    return value;
  });
}

async function applyPatches(tools: Tools, objects: InputObject[], patches: LoadedPatch[]): Promise<Patched> {
  if (patches.length === 0) return { objects, unmatched: [] };
  // Kustomize refuses two objects of one name, such as a hook and its ordinary twin. Each then gets a run of its own.
  const twins = new Map<string, KubeObject[]>();
  const keyOf = (body: KubeObject): string => objectKey(refOf(body));
  for (const [index, { body }] of objects.entries())
    twins.set(keyOf(body), [...(twins.get(keyOf(body)) ?? []), { ...body, [indexField]: index }]);
  const groups = [...twins.values()];
  const results = new Map<unknown, KubeObject>();
  const unmatched = new Set(patches.filter(({ target }) => target));
  for (let run = 0; groups.some((group) => run < group.length); run++) {
    const input = groups.flatMap((group) => group[run] ?? group[0] ?? []);
    for (const body of await kustomize(tools, input, patches)) {
      // `$patch: replace` keeps only the name.
      const index = body[indexField] ?? input.find((one) => keyOf(one) === keyOf(body))?.[indexField];
      if (index === undefined) throw new Error(`a patch both replaces and renames ${keyOf(body)}`);
      results.set(index, body);
      delete body[indexField];
      for (const [number, patch] of patches.entries()) {
        if (body[matchField(number)]) unmatched.delete(patch);
        delete body[matchField(number)];
      }
    }
  }
  const patched = objects.flatMap((object, index) => {
    const body = results.get(index);
    return body ? [{ ...object, body }] : [];
  });
  // An object that was deleted or replaced has taken its marks with it.
  const keepsMarks = ({ patch = "" }: LoadedPatch): boolean => !/\$patch["']?: *["']?(delete|replace)/.test(patch);
  return { objects: patched, unmatched: [...unmatched].filter(keepsMarks) };
}

/** The objects keep their order and origin. */
export async function patchComponent(
  { platform, tools, warnings }: BuildContext,
  objects: InputObject[],
  patches: LoadedPatch[],
  warns = true,
): Promise<InputObject[]> {
  const at = patches[0]?.field.slice(0, patches.length === 1 ? undefined : -1) ?? [];
  const patched = await atField(platform, at, () => applyPatches(tools, objects, patches));
  for (const patch of warns ? patched.unmatched : [])
    warnings.push(platform.problemAt(patch.field, "its target matches no object"));
  return patched.objects;
}
