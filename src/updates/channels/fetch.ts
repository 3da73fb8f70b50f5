import { sameJson } from "../../api/json.ts";
import { messageOf } from "../../api/text.ts";
import { GraphError } from "../../release/channels/changes.ts";
import { GraphReader } from "../../release/channels/reader.ts";
import type { RegistryOptions } from "../../release/registry/options.ts";
import { type GraphFailure, type RepositoryQuery, retrievalFailure } from "../cincinnati.ts";
import type { GraphUpdates } from "../graph.ts";
import { offersTo } from "./offers.ts";

export type FetchOffers = (query: RepositoryQuery, signal: AbortSignal) => Promise<GraphUpdates | GraphFailure>;

/** `access` is called for each poll, so that a new login or mirror counts. Failures are returned, not thrown. */
export function offerFetcher(access: () => Promise<RegistryOptions>): FetchOffers {
  const reader = new GraphReader();
  // The reader returns the same list until the graph changes. The largest graph takes seconds to work through.
  let last: { releases: unknown; query: RepositoryQuery; offers: GraphUpdates | GraphFailure } | undefined;
  return async (query, signal) => {
    try {
      const releases = await reader.read(query.repository, { ...(await access()), signal });
      if (!releases)
        return retrievalFailure(
          "NoGraph",
          `${query.repository} has no update graph: "keelson release promote" makes one`,
        );
      if (last?.releases !== releases || !sameJson(last.query, query))
        last = { releases, query, offers: offersTo(query, releases) };
      return last.offers;
    } catch (error) {
      return retrievalFailure(error instanceof GraphError ? "ResponseInvalid" : "RemoteFailed", messageOf(error));
    }
  };
}
