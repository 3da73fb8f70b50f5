// The objects of all components in one profile.
import { sameJson } from "../../api/json.ts";
import type { KubeObject } from "../../api/object.ts";
import { annotationKeys, profilePrefix } from "../format/annotations.ts";
import { expressionProblems } from "../format/expressions.ts";
import { definitionKey, hookKeys } from "../format/hooks.ts";
import type { Problem } from "../format/release.ts";
import { checkReferences } from "../templating/check.ts";
import type { Definitions } from "../values/definitions.ts";
import type { RenderedComponent } from "./component.ts";
import type { Platform } from "./file.ts";
import { fillInNamespaces, provideNamespaces, type NamespaceUser } from "./namespaces.ts";
import { keyOf, problemOf, type ComponentObject } from "./objects.ts";
import { annotateReadiness } from "./readiness.ts";

export type ProfileContent = { profile: string; objects: ComponentObject[]; definitions: Definitions };

/** A manifest may name its own profiles, as in any release. */
export function isInProfile({ metadata: { annotations } }: KubeObject, profile: string): boolean {
  const namesAny = Object.keys(annotations ?? {}).some((key) => key.startsWith(profilePrefix));
  return !namesAny || annotations?.[profilePrefix + profile] === "true";
}

export function isAlike(a: KubeObject, b: KubeObject): boolean {
  // The first comparison is much faster, and nearly always decides.
  return JSON.stringify(a) === JSON.stringify(b) || sameJson(a, b);
}

/** Keeps the first of alike objects, such as a CRD that two charts ship. Two that differ would overwrite each other. */
function withoutRepeats(objects: ComponentObject[], problems: Problem[]): ComponentObject[] {
  const { featureSet, featureGate, majorVersion } = annotationKeys;
  const firsts = new Map<string, ComponentObject>();
  return objects.filter((object) => {
    const annotations = object.body.metadata.annotations ?? {};
    const variant = [featureSet, featureGate, majorVersion].map((key) => annotations[key]);
    const identity = [definitionKey(keyOf(object), annotations), ...variant].join(" ");
    const first = firsts.get(identity);
    if (!first) firsts.set(identity, object);
    else if (annotations[hookKeys.phases] || !isAlike(first.body, object.body)) {
      const place = `component ${first.component} (${first.file}${first.line ? `:${first.line}` : ""})`;
      const message = `component ${object.component}: ${keyOf(object)} is also in ${place}; remove one of the two`;
      problems.push(problemOf(object, message));
    }
    return !first;
  });
}

/** `components` are in the order of the release. */
export function assembleProfile(
  platform: Platform,
  components: RenderedComponent[],
  profile: string,
  problems: Problem[],
): ProfileContent {
  const definitions: Definitions = {};
  const users: NamespaceUser[] = [];
  // The steps below edit the objects, which profiles share. The last profile can have the originals.
  const own = profile === platform.profiles.at(-1) ? (body: KubeObject) => body : structuredClone<KubeObject>;
  const all = components.flatMap(({ spec: { name, namespace, chart }, field, byProfile }) => {
    const rendered = byProfile.get(profile);
    if (!rendered) return [];
    Object.assign(definitions, rendered.definitions);
    const { file, line = 0 } = platform.problemAt([...field, "namespace"], "");
    users.push({ name, namespace, isChart: chart !== undefined, file, line });
    return rendered.objects
      .filter(({ body }) => isInProfile(body, profile))
      .map((object) => ({ ...object, body: own(object.body), component: name }));
  });
  for (const { metadata } of all.map(({ body }) => body)) {
    const others = Object.entries(metadata.annotations ?? {}).filter(([key]) => !key.startsWith(profilePrefix));
    metadata.annotations = Object.fromEntries(others);
  }
  problems.push(...fillInNamespaces(all, users));
  const objects = provideNamespaces(withoutRepeats(all, problems), users);
  for (const object of objects)
    for (const message of expressionProblems(object.body.metadata))
      problems.push(problemOf(object, `${keyOf(object)}: ${message}`));
  annotateReadiness(platform, objects);
  const found = checkReferences(objects, { parameters: platform.spec.parameters ?? {}, definitions });
  problems.push(...found.map(({ line, ...problem }) => ({ ...problem, ...(line && { line }) })));
  return { profile, objects, definitions };
}
