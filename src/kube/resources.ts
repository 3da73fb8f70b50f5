// Reads the API server's two discovery formats.
import * as z from "zod";
import { groupOf, type KindRef } from "../api/object.ts";
import { parseWith } from "../api/validation.ts";
import type { Requests } from "./requests.ts";

/** `hasStatus` means that it has a status subresource. */
export type Resource = KindRef & { plural: string; namespaced: boolean; hasStatus?: boolean };
export type ResourcesByKind = Map<string, Resource>;

export const crdName = (resource: Resource): string => `${resource.plural}.${groupOf(resource)}`;

/** Kubernetes 1.29 has only the beta. */
const acceptAggregated = ["v2", "v2beta1"]
  .map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`)
  .join(",");
const aggregatedTimeoutMs = 5_000;

const verbs = z.array(z.string()).nullish();
const listSchema = z.object({
  resources: z.array(z.object({ name: z.string(), kind: z.string(), namespaced: z.boolean(), verbs })).nullish(),
});
const aggregatedResource = z.object({
  resource: z.string(),
  responseKind: z.object({ kind: z.string() }).nullish(),
  scope: z.string(),
  verbs,
  subresources: z.array(z.object({ subresource: z.string() })).nullish(),
});
const aggregatedVersion = z.object({
  version: z.string(),
  freshness: z.string().optional(),
  resources: z.array(aggregatedResource).nullish(),
});
const aggregatedSchema = z.object({
  items: z.array(
    z.object({ metadata: z.object({ name: z.string().optional() }), versions: z.array(aggregatedVersion).nullish() }),
  ),
});

/** If several resources share a kind, picks the one that supports `get`: `templates`, not `processedtemplates`. */
function byKind(listed: { resource: Resource; verbs?: string[] | null }[]): ResourcesByKind {
  const resources: ResourcesByKind = new Map();
  for (const { resource } of [...listed.filter((one) => one.verbs?.includes("get")), ...listed])
    if (!resources.has(resource.kind)) resources.set(resource.kind, resource);
  return resources;
}

/** From the response for one API version. */
export function resourcesByKind(apiVersion: string, response: unknown): ResourcesByKind {
  const listed = parseWith(listSchema, response, `discovery of ${apiVersion}`).resources ?? [];
  const names = new Set(listed.map(({ name }) => name));
  return byKind(
    listed
      .filter(({ name }) => !name.includes("/"))
      .map(({ name, kind, namespaced, verbs }) => ({
        resource: { apiVersion, kind, plural: name, namespaced, hasStatus: names.has(`${name}/status`) },
        verbs,
      })),
  );
}

/** From aggregated discovery, by API version. It leaves out a version whose own server did not answer. */
export function resourcesByVersion(response: unknown): [apiVersion: string, ResourcesByKind][] {
  return parseWith(aggregatedSchema, response, "aggregated discovery").items.flatMap(({ metadata, versions }) =>
    (versions ?? [])
      .filter(({ freshness }) => freshness !== "Stale")
      .map(({ version, resources }): [string, ResourcesByKind] => {
        const apiVersion = metadata.name ? `${metadata.name}/${version}` : version;
        const listed = (resources ?? []).flatMap(({ resource: plural, responseKind, scope, verbs, subresources }) => {
          const hasStatus = subresources?.some(({ subresource }) => subresource === "status") === true;
          const found = { apiVersion, plural, namespaced: scope === "Namespaced", hasStatus };
          return responseKind?.kind ? [{ resource: { ...found, kind: responseKind.kind }, verbs }] : [];
        });
        return [apiVersion, byKind(listed)];
      }),
  );
}

/** Every API version, in two requests. Each version can also be read alone, so a failed read just gives none. */
export async function readAllVersions(requests: Requests): Promise<Map<string, ResourcesByKind>> {
  const read = (path: string): Promise<[string, ResourcesByKind][]> =>
    requests
      .json("GET", path, { accept: acceptAggregated, timeoutMs: aggregatedTimeoutMs })
      .then(resourcesByVersion)
      .catch(() => []);
  return new Map((await Promise.all([read("/api"), read("/apis")])).flat());
}
