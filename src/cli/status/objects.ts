// `keelson status` for one object, or for a search.
import { groupBy } from "../../api/group-by.ts";
import { objectsAt, stringAt, valueAt } from "../../api/json.ts";
import { groupKind, qualifiedName } from "../../api/object.ts";
import { shellWord } from "../../api/text.ts";
import { diagnose } from "../../explain/diagnose.ts";
import { type ObjectDetail, objectDetail } from "../../explain/objects/detail.ts";
import { objectListOf } from "../../explain/objects/list.ts";
import { type Aliases, isOfKind, nearObjects, objectsNamed, type TypedName } from "../../explain/objects/names.ts";
import type { ObjectList, PlanObject } from "../../explain/objects/object.ts";
import { isEmptyQuery, type Query, searchObjects } from "../../explain/objects/search.ts";
import { overviewOf } from "../../explain/overview/overview.ts";
import { staleText } from "../../explain/overview/text.ts";
import type { Snapshot } from "../../explain/snapshot.ts";
import { stateToExplain } from "../../explain/state.ts";
import type { KubeClient } from "../../kube/client.ts";
import { apiRoot } from "../../kube/discovery.ts";
import { readEvidence, withPart } from "../snapshot/live.ts";
import { detailText, listText, type SearchResult } from "./object-text.ts";

/** `warnings` say why the value may be out of date or incomplete. */
export type Answer = { value: ObjectDetail | SearchResult; text: () => string; warnings: string[] };

/** Answers the same question for each snapshot. With a client, it reads the pods and events behind the findings. */
export type Question = (snapshot: Snapshot, client?: KubeClient) => Promise<Answer>;

/** Throws unless the snapshot has a list, and `typed` names one object of it, or one of its kinds. */
export async function questionFor(
  first: Snapshot,
  typed: TypedName | undefined,
  query: Query,
  client?: KubeClient,
): Promise<Question> {
  const list = objectListOf(stateToExplain(first));
  if (list.objects.length === 0 && list.notice) throw new Error(list.notice);
  if (!typed) return async (snapshot) => search(snapshot, query, () => true);
  const hasKind = (aliases?: Aliases): boolean => list.objects.some((one) => isOfKind(one, typed.kind, aliases));
  const aliases = client && !hasKind() ? await discoverAliases(client, list) : undefined;
  const isSearch = typed.name === undefined || !isEmptyQuery({ ...query, namespace: undefined });
  if (isSearch && hasKind(aliases))
    return async (snapshot) => search(snapshot, query, (object) => objectsNamed([object], typed, aliases).length > 0);
  const objects = groupBy(list.objects, ({ key }) => key).map(([object]) => object);
  const [found, ...others] = objectsNamed(objects, typed, aliases);
  const name = [typed.kind, typed.name && typed.namespace, typed.name].filter(Boolean).join("/");
  if (found && others.length === 0) return (snapshot, reader) => describe(found.key, snapshot, reader);
  if (found) throw new Error(`${name} is ambiguous. Name one of:${commandsFor([found, ...others])}`);
  const near = nearObjects(objects, typed, aliases);
  const problem = list.notice ? `is not in the list. ${list.notice}` : "is not in the release.";
  const hint = near.length > 0 ? `Did you mean:${commandsFor(near)}` : "To search: keelson status --search TEXT";
  throw new Error(`${name} ${problem} ${hint}`);
}

const commandsFor = (objects: PlanObject[]): string =>
  objects.map((one) => `\n  keelson status ${shellWord(`${groupKind(one)}/${qualifiedName(one)}`)}`).join("");

/** The plurals and short names that CRDs give their kinds. An API that does not answer adds none. */
async function discoverAliases({ requests }: KubeClient, { objects }: ObjectList): Promise<Aliases> {
  const versions = [...new Set(objects.map(({ apiVersion }) => apiVersion))];
  const lists = await Promise.all(versions.map((one) => requests.json("GET", apiRoot(one)).catch(() => null)));
  const aliases = new Map<string, string[]>();
  for (const resource of lists.flatMap((list) => objectsAt(list, "resources"))) {
    const kind = stringAt(resource, "kind")?.toLowerCase() ?? "";
    const names = [stringAt(resource, "name"), valueAt(resource, "shortNames")].flat();
    aliases.set(kind, [...(aliases.get(kind) ?? []), ...names.filter((name) => typeof name === "string")]);
  }
  return aliases;
}

function read(snapshot: Snapshot) {
  const cluster = stateToExplain(snapshot);
  const [list, overview] = [objectListOf(cluster), overviewOf(cluster)];
  const problems = cluster.problems.map(({ message }) => message);
  return {
    cluster,
    list,
    overview,
    warnings: [staleText(overview) ?? [], list.notice ?? [], problems, cluster.gaps].flat(),
  };
}

function search(snapshot: Snapshot, query: Query, isWanted: (object: PlanObject) => boolean): Answer {
  const { list, overview, warnings } = read(snapshot);
  const { format, source, takenAt, stale, version, running } = overview;
  const objects = searchObjects(list.objects.filter(isWanted), query).map(({ level: _level, ...object }) => object);
  const value = { format, source, takenAt, stale, version, running, objects, notice: list.notice };
  return { value, text: () => listText(value), warnings };
}

async function describe(key: string, snapshot: Snapshot, client?: KubeClient): Promise<Answer> {
  const { cluster, list, overview, warnings } = read(snapshot);
  const value = objectDetail(key, { list, overview, diagnosis: diagnose(cluster) });
  // Only while watching: another release has been accepted, or the list can no longer be read.
  if (!value) return search(snapshot, {}, () => false);
  if (client && value.findings.length > 0)
    return describe(key, withPart(snapshot, await readEvidence(client, snapshot)));
  return { value, text: () => detailText(value), warnings };
}
