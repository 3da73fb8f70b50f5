// Downloads a chart's archive from a chart repository or a registry.
import { buffer } from "node:stream/consumers";
import { FAILSAFE_SCHEMA, load } from "js-yaml";
import maxSatisfying from "semver/ranges/max-satisfying.js";
import * as z from "zod";
import { basicAuthorization, parseHttpUrl } from "../../api/http.ts";
import { httpRequest } from "../http/request.ts";
import { retryTransient } from "../http/retry.ts";
import { credentialsFor } from "../registry/credentials.ts";
import { digestOfBytes } from "../registry/digests.ts";
import { withImage } from "../registry/locate.ts";
import type { RegistryOptions } from "../registry/options.ts";
import { digestPattern } from "../registry/reference.ts";
import type { RemoteChart } from "./schema.ts";

export type Download = { bytes: Buffer; version: string };

const chartLayer = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";
const maxChartBytes = 100 * 2 ** 20;
const maxIndexBytes = 256 * 2 ** 20;

const indexSchema = z.object({ entries: z.record(z.string(), z.unknown()) });
const versionsSchema = z.array(
  z.object({ version: z.string(), urls: z.array(z.string()).nullish(), digest: z.string().nullish() }),
);

/** Reads `oci://registry/path/name:version` or `…@sha256:…`. */
export function parseOciChart(text: string): RemoteChart {
  const [, repo, name, tag, digest] = /^(oci:\/\/.+)\/([^/:@]+)(?::([^/:@]+))?(?:@(\w+:\w+))?$/.exec(text) ?? [];
  const version = digest ?? tag;
  if (!repo || !name || !version) throw new Error("give a version, as in oci://registry.example/charts/web:1.2.3");
  return { repo, name, version };
}

/** Reads each repository's index once. */
export function chartDownloader(options: RegistryOptions): (chart: RemoteChart) => Promise<Download> {
  const indexes = new Map<string, Promise<Map<string, unknown>>>();
  return async (chart) => {
    if (chart.repo.startsWith("oci://")) return fromRegistry(chart, options);
    const repo = parseHttpUrl(`${chart.repo}/`);
    if (!repo) throw new Error("a repository's address starts with https://, http:// or oci://");
    const index = indexes.get(repo.href) ?? readIndex(repo, options);
    indexes.set(repo.href, index);
    const { urls, version, digest } = chooseVersion(chart, (await index).get(chart.name));
    const [address = ""] = urls ?? [];
    if (address.startsWith("oci://")) return { ...(await fromRegistry(parseOciChart(address), options)), version };
    const url = address && parseHttpUrl(address, repo);
    if (!url) throw new Error(`the repository's index has no address for version ${version}`);
    const bytes = await get(url, repo, maxChartBytes, options);
    if (digest && digestOfBytes(bytes) !== `sha256:${digest.replace(/^sha256:/, "")}`)
      throw new Error(`version ${version} does not have the digest that the repository's index gives`);
    return { bytes, version };
  };
}

function fromRegistry({ repo, name, version }: RemoteChart, options: RegistryOptions): Promise<Download> {
  const isDigest = digestPattern.test(version);
  if (!isDigest && !/^\w[\w.+-]*$/.test(version)) throw new Error("a chart in a registry needs an exact version");
  // A tag cannot hold a plus, so Helm pushes it as an underscore.
  const suffix = isDigest ? `@${version}` : `:${version.replaceAll("+", "_")}`;
  return withImage(`${repo.slice("oci://".length)}/${name}${suffix}`, options, async ({ source, manifest }) => {
    const layer = manifest.layers.find(({ mediaType }) => mediaType === chartLayer);
    if (!layer) throw new Error("this is not a Helm chart");
    if (layer.size > maxChartBytes) throw new Error(`the chart is larger than ${maxChartBytes / 2 ** 20} MiB`);
    return { bytes: await buffer(source.blob(layer)), version };
  });
}

async function readIndex(repo: URL, options: RegistryOptions): Promise<Map<string, unknown>> {
  const url = new URL("index.yaml", repo);
  const text = (await get(url, repo, maxIndexBytes, options)).toString();
  try {
    // A large index is past the limits for manifests. With this schema, a version such as 1.10 stays text.
    return new Map(Object.entries(indexSchema.parse(load(text, { schema: FAILSAFE_SCHEMA, json: true })).entries));
  } catch {
    throw new Error(`${url.href} is not the index of a chart repository`);
  }
}

function chooseVersion({ name, version }: RemoteChart, listed: unknown): z.infer<typeof versionsSchema>[number] {
  const entries = versionsSchema.safeParse(listed).data;
  if (!entries) throw new Error(`the repository has no chart named ${name}`);
  const versions = entries.map((entry) => entry.version);
  // Helm also joins the parts of a range with commas.
  const chosen = versions.includes(version) ? version : maxSatisfying(versions, version.replaceAll(",", " "));
  const entry = entries.find((one) => one.version === chosen);
  if (!entry) throw new Error(`the repository has no such version; it has ${versions.slice(0, 5).join(", ")}`);
  return entry;
}

/** A login goes only to the repository's own origin, only when it asks, and in the clear only where that is allowed. */
async function get(url: URL, repo: URL, maxBytes: number, options: RegistryOptions): Promise<Buffer> {
  const send = (authorization?: string) => {
    const forHost = ({ origin }: URL) => (origin === repo.origin ? { authorization } : {});
    return retryTransient(() => httpRequest(url, { ...options, maxBytes, forHost }), options.signal);
  };
  let response = await send();
  const isPrivate = repo.protocol === "https:" || options.plainHttp;
  if (response.status === 401 && isPrivate) {
    for await (const login of credentialsFor({ registry: repo.host, repository: repo.pathname.slice(1) }, options)) {
      if (!("username" in login)) continue;
      response.discard();
      response = await send(basicAuthorization(login.username, login.password));
      if (response.status !== 401) break;
    }
  }
  if (response.status === 200) return response.bytes();
  response.discard();
  const hint = response.status === 401 ? `; give a login for ${repo.host} with --registry-config` : "";
  throw new Error(`${url.origin}${url.pathname} answered ${response.status}${hint}`);
}
