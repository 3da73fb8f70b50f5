import { createHash } from "node:crypto";
import { serve } from "./http.ts";

/** A by-digest image name for a version, which no registry serves. */
export const imageOf = (version: string) =>
  `registry.test/release@sha256:${createHash("sha256").update(version).digest("hex")}`;

export const always = { type: "Always" };
export const promql = (query: string) => ({ type: "PromQL", promql: { promql: query } });

export function risk(name: string, ...rules: object[]) {
  const matchingRules = rules.length > 0 ? rules : [always];
  return { name, url: `https://risks.test/${name}`, message: `${name} may hurt.`, matchingRules };
}

/** A Cincinnati graph in which `from` leads to each of `plain`, and to each key of `conditional` with its risks. */
export function graphOf(
  from: string,
  plain: string[],
  conditional: Record<string, object[]> = {},
  image: (version: string) => string = imageOf,
) {
  const versions = [...new Set([from, ...plain, ...Object.keys(conditional)])];
  return {
    nodes: versions.map((version) => ({ version, payload: image(version), metadata: {} as Record<string, string> })),
    edges: plain.map((version) => [0, versions.indexOf(version)]),
    conditionalEdges: Object.entries(conditional).map(([to, risks]) => ({ edges: [{ from, to }], risks })),
  };
}

/** An update service on loopback for one test. Set `graph` or `status` to change its answer; a string is sent as it is. */
export async function serveGraph(graph: object | string, tls?: { key: string; cert: string }) {
  const service = { url: "", graph, status: 200, hang: false, requests: [] as Record<string, string>[] };
  const { url } = await serve((request, response) => {
    service.requests.push(Object.fromEntries(new URL(request.url!, "http://graph.test").searchParams));
    if (service.hang) return;
    response.writeHead(request.headers.accept === "application/json" ? service.status : 406);
    response.end(typeof service.graph === "string" ? service.graph : JSON.stringify(service.graph));
  }, tls);
  service.url = `${url}/graph`;
  return service;
}
