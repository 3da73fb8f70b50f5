import * as z from "zod";
import type { ReleaseRef, Risk } from "../api/cluster-version.ts";
import { isJsonObject, objectsAt, sameJson, stringAt } from "../api/json.ts";
import type { Withdrawn } from "../api/release-state.ts";
import { truncate } from "../api/text.ts";
import { parseWith } from "../api/validation.ts";
import { newestFirst, parseVersion } from "../api/versions.ts";
import { releaseDetails } from "../release/format/details.ts";

/** A release that the graph leads to from the current one. With no risks, the edge is a plain one. */
export type GraphUpdate = {
  release: ReleaseRef;
  risks: Risk[];
  /** The cluster's turn, if the release is phased in. */
  offeredAt?: number;
};

export type GraphUpdates = {
  /** What the graph knows of the current release, such as its channels. */
  current: ReleaseRef;
  /** Newest first. */
  updates: GraphUpdate[];
  /** Why each target that could not be used was left out. */
  dropped: string[];
  /** What the administrator should know, for the message of RetrievedUpdates. */
  notes?: string[];
  /** Only a repository's graph tells. */
  withdrawn?: Withdrawn[];
};

const index = z.int().nonnegative();
const nodeSchema = z.object({ version: z.string(), payload: z.string(), metadata: z.unknown().optional() });
const conditionalSchema = z.object({
  edges: z.array(z.object({ from: z.string(), to: z.string() })).nullish(),
  // Checked target by target, so that one bad risk does not cost the rest of the graph.
  risks: z.unknown().optional(),
});
const graphSchema = z.object({
  nodes: z.array(nodeSchema),
  edges: z.array(z.tuple([index, index])).nullish(),
  conditionalEdges: z.array(conditionalSchema).nullish(),
});

/** These are the limits of upstream's CRD. One value beyond them would make every write of the status fail. */
export const maxRisks = 200;
export const maxRiskNameLength = 256;

const ruleSchema = z.union([
  z.object({ type: z.literal("Always"), promql: z.null().optional() }).transform(({ type }) => ({ type })),
  z.object({ type: z.literal("PromQL"), promql: z.object({ promql: z.string().min(1) }) }),
]);

/** The updates that a Cincinnati graph offers to `version`, or `undefined` when it does not hold that version. */
export function parseGraph(body: unknown, version: string): GraphUpdates | undefined {
  const { nodes, edges, conditionalEdges } = parseWith(graphSchema, body, "the update graph");
  const byVersion = new Map(nodes.map((node) => [node.version, node]));
  if (byVersion.size < nodes.length) throw new Error("the update graph is not valid: it has a version twice");
  if (edges?.some(([from, to]) => from >= nodes.length || to >= nodes.length))
    throw new Error("the update graph is not valid: an edge names a node that is not there");
  const current = byVersion.get(version);
  if (!current) return undefined;

  const targets = new Map<string, Risk[] | string>();
  for (const [from, to] of edges ?? []) if (nodes[from] === current) targets.set(nodes[to]?.version ?? "", []);
  const conditional = new Set<string>();
  for (const group of conditionalEdges ?? []) {
    for (const to of new Set(group.edges?.filter(({ from }) => from === version).map((edge) => edge.to))) {
      targets.set(to, conditional.has(to) ? "it is conditional twice" : risksOf(group.risks));
      conditional.add(to);
    }
  }

  const result: GraphUpdates = { current: releaseOf(current), updates: [], dropped: [] };
  for (const [to, risks] of targets) {
    const node = byVersion.get(to);
    if (typeof risks === "string") result.dropped.push(`${to}: ${risks}`);
    else if (!node?.payload || !parseVersion(to))
      result.dropped.push(`${to}: it needs an image and a semantic version`);
    else if (node !== current) result.updates.push({ release: releaseOf(node), risks });
  }
  result.updates.sort((a, b) => newestFirst(a.release, b.release));
  return result;
}

function releaseOf({ version, payload, metadata }: z.infer<typeof nodeSchema>): ReleaseRef {
  return { version, image: payload, ...releaseDetails(isJsonObject(metadata) ? metadata : undefined) };
}

/** The risks with their valid rules, or why they cannot be evaluated. */
function risksOf(given: unknown): Risk[] | string {
  const risks = new Map<string, Risk>();
  for (const entry of Array.isArray(given) ? given.filter(isJsonObject) : []) {
    const name = stringAt(entry, "name");
    if (!name || name.length > maxRiskNameLength) return "a risk has no usable name";
    const matchingRules = objectsAt(entry, "matchingRules").flatMap((rule) => ruleSchema.safeParse(rule).data ?? []);
    if (matchingRules.length === 0) return `risk ${name} has no rule that can be evaluated`;
    const message = truncate(stringAt(entry, "message") || name, 4096);
    const risk = { name, url: riskUrl(stringAt(entry, "url")), message, matchingRules };
    if (!sameJson(risks.get(name) ?? risk, risk)) return `risk ${name} is defined twice`;
    risks.set(name, risk);
  }
  return risks.size > 0 && risks.size <= maxRisks ? [...risks.values()] : `it must have 1 to ${maxRisks} risks`;
}

/** The API requires a URL of every risk. This one says that there is no page to read. */
export const noUrl = "about:blank";

/** A URL that the API server accepts too: its parser is stricter about hosts and percent signs. */
export function riskUrl(text: string | undefined): string {
  const href = URL.parse(text ?? "")?.href ?? "";
  return /^https?:\/\/[\w.:[\]-]+\//.test(href) && !/%(?![\da-f]{2})/i.test(href) ? href : noUrl;
}
