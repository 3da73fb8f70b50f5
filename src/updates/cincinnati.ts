import type { ClusterVersion } from "../api/cluster-version.ts";
import { parseHttpUrl } from "../api/http.ts";
import { parseJson, stringAt } from "../api/json.ts";
import type { Withdrawn } from "../api/release-state.ts";
import { messageOf, truncate } from "../api/text.ts";
import { parseVersion } from "../api/versions.ts";
import { graphAddressForms, parseOciUrl, repositoryOf } from "../release/channels/address.ts";
import { type HttpResponse, httpRequest, type NetworkOptions } from "../release/http/request.ts";
import { type GraphUpdates, parseGraph } from "./graph.ts";
import { noChannel } from "./no-channel.ts";
import { isClusterId } from "./validate.ts";

const openShiftService = "https://api.openshift.com/api/upgrades_info/v1/graph";
/** A channel's whole graph is a few megabytes. */
const maxGraphBytes = 32 * 2 ** 20;
const maxUrlLength = 8000;
const noRepository =
  "No release of this cluster came from a registry: set spec.upstream to oci://REGISTRY/REPOSITORY, or to the URL of an update service.";

export type GraphSource = {
  /** The live object. `validateClusterVersion` would drop a requested update that is not listed yet. */
  clusterVersion: ClusterVersion;
  /** The running release's architecture, such as `amd64`, or `Multi`. */
  architecture: string;
  /** `--update-service`, which wins over `spec.upstream`. */
  updateService?: string;
  /** Only OpenShift has a default update service, so that no other cluster contacts Red Hat. */
  openshift?: boolean;
};

type Question = { channel: string; version: string; toMulti: boolean };
export type ServiceQuery = Question & { url: string };
export type RepositoryQuery = Question & { repository: string; clusterID: string };
export type GraphQuery = ServiceQuery | RepositoryQuery;
/** The reason and message of RetrievedUpdates=False. A graph that has nothing to offer still tells what is withdrawn. */
export type GraphFailure = { reason: string; message: string; withdrawn?: Withdrawn[] };

/** The request for the update graph, or the reason that none can be made. */
export function graphQuery(source: GraphSource): GraphQuery | GraphFailure {
  const { spec, status } = source.clusterVersion;
  const { channel, clusterID } = spec;
  const version = status.desired?.version;
  const service = source.updateService || spec.upstream || (source.openshift ? openShiftService : "");
  const address = service ? (parseHttpUrl(service) ?? parseOciUrl(service)) : lastRepository(status);
  const running = source.architecture.toLowerCase();
  const toMulti = spec.desiredUpdate?.architecture === "Multi" && running !== "multi";
  const failure = (reason: string, message: string): GraphFailure => ({ reason, message });

  if (!channel) return noChannel;
  if (!address)
    return failure("InvalidURI", service ? `The update service must be ${graphAddressForms}.` : noRepository);
  if (!isClusterId(clusterID)) return failure("InvalidID", "spec.clusterID is not a version 4 UUID.");
  if (!running) return failure("NoArchitecture", "The architecture of the current release is not known.");
  if (!version) return failure("NoCurrentVersion", "The cluster has no current version yet.");
  if (!parseVersion(version)) return failure("InvalidCurrentVersion", `"${version}" is not a semantic version.`);
  if (typeof address === "string") return { repository: address, clusterID, channel, version, toMulti };
  const parameters = { arch: toMulti ? "multi" : running, channel, id: clusterID, version };
  for (const [name, value] of Object.entries(parameters)) address.searchParams.set(name, value);
  if (address.href.length > maxUrlLength)
    return failure("InvalidRequest", `The request's URL is over ${maxUrlLength} characters.`);
  return { url: address.href, channel, version, toMulti };
}

/** An update from a file leaves the cluster with the channels that it followed. */
function lastRepository({ desired, history = [] }: ClusterVersion["status"]): string | undefined {
  return [desired, ...history].map((release) => repositoryOf(release?.image ?? "")).find(Boolean);
}

export function retrievalFailure(reason: string, why: string): GraphFailure {
  return { reason, message: `Cannot retrieve updates: ${truncate(why, 1000)}` };
}

/** Fetches the update graph. Failures are returned, not thrown. */
export async function fetchGraph(query: ServiceQuery, network: NetworkOptions): Promise<GraphUpdates | GraphFailure> {
  let body: string;
  try {
    const headers = { accept: "application/json" };
    const response = await httpRequest(query.url, { ...network, headers, maxBytes: maxGraphBytes });
    if (response.status !== 200) return retrievalFailure("ResponseFailed", await statusMessage(response));
    body = (await response.bytes()).toString();
  } catch (error) {
    return retrievalFailure("RemoteFailed", messageOf(error));
  }
  try {
    const graph = parseGraph(parseJson(body), query.version);
    if (!graph)
      return retrievalFailure("VersionNotFound", `channel ${query.channel} does not hold version ${query.version}`);
    // A cluster that is changing architecture may only update to the same version.
    return query.toMulti ? { ...graph, updates: [{ release: graph.current, risks: [] }] } : graph;
  } catch (error) {
    return retrievalFailure(
      "ResponseInvalid",
      error instanceof SyntaxError ? "the answer is not JSON" : messageOf(error),
    );
  }
}

/** Cincinnati explains an error in the body's `value`. A proxy in front of it may send any body. */
async function statusMessage(response: HttpResponse): Promise<string> {
  const explanation = await response
    .bytes()
    .then((bytes) => stringAt(parseJson(bytes.toString()), "value"))
    .catch(() => undefined);
  return `the update service answered ${response.status}${explanation ? `: ${explanation}` : ""}`;
}
