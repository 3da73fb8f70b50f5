import type { ClusterVersion } from "../api/cluster-version.ts";
import { findCondition, type NewCondition, timestamp } from "../api/conditions.ts";
import { maxPhaseIns, type PhaseIn, type Withdrawn } from "../api/release-state.ts";
import { truncate } from "../api/text.ts";
import { newestFirst } from "../api/versions.ts";
import type { GraphFailure, GraphQuery } from "./cincinnati.ts";
import type { GraphUpdate, GraphUpdates } from "./graph.ts";
import { graphUpdatesIn } from "./update-lists.ts";

/** What is known from the update service for one query. */
export type Retrieval = {
  condition: NewCondition;
  answer?: { graph: GraphUpdates; at: number };
  withdrawn?: Withdrawn[];
};

const type = "RetrievedUpdates";
const answerTtlMs = 24 * 60 * 60_000;
/** These say nothing of the graph itself, so the last answer is kept. */
const remoteFailures = new Set(["RemoteFailed", "ResponseFailed", "ResponseInvalid"]);

/** A new query starts with no answer: another channel's or version's updates must not be acted on. */
export const retrieving: Retrieval = {
  condition: { type, status: "Unknown", reason: "Retrieving", message: "The update service has not answered yet." },
};

export function afterAttempt({ answer }: Retrieval, result: GraphUpdates | GraphFailure, now: number): Retrieval {
  if (!("reason" in result)) return { condition: { type, status: "True" }, answer: { graph: result, at: now } };
  const { reason, message, withdrawn } = result;
  const keep = answer && remoteFailures.has(reason) && now - answer.at < answerTtlMs;
  return { condition: { type, status: "False", reason, message }, withdrawn, ...(keep && { answer }) };
}

/** What is offered at `now`, and when the cluster's next turn in a phase-in comes. The condition says what is to come. */
export function currentOffers(
  { condition, answer }: Retrieval,
  now: number,
): { condition: NewCondition; updates: GraphUpdate[]; changesAt: number } {
  const { updates = [], notes = [] } = answer?.graph ?? {};
  const later = updates.flatMap(({ release: { version }, offeredAt: at = 0 }) => (at > now ? [{ version, at }] : []));
  const coming = later.map(
    ({ version, at }) => `${version} is being phased in, and is offered to this cluster at ${timestamp(at)}.`,
  );
  const message = condition.status === "True" && truncate([...notes, ...coming].join("\n"), 4096);
  return {
    condition: message ? { ...condition, message } : condition,
    updates: updates.filter(({ offeredAt: at = 0 }) => at <= now),
    changesAt: Math.min(...later.map(({ at }) => at)),
  };
}

/** A turn that has come stays in the list, so that a client never finds an update neither offered nor announced. */
export function phaseInsOf({ updates }: GraphUpdates): PhaseIn[] {
  return updates
    .flatMap(({ release: { version }, offeredAt }) => (offeredAt ? [{ version, offeredAt: timestamp(offeredAt) }] : []))
    .toSorted(newestFirst)
    .slice(0, maxPhaseIns);
}

/** Recovers the last answer from the status, so that a restart causes no write, and keeps the lists in an outage. */
export function recoverRetrieval({ metadata, status }: ClusterVersion, query: GraphQuery, now: number): Retrieval {
  const written = findCondition(status.conditions, type);
  const { desired } = status;
  const updates = graphUpdatesIn(status);
  const forAnotherQuery =
    status.observedGeneration !== metadata.generation ||
    updates.some(({ release }) => release.version === query.version) !== query.toMulti;
  if (!desired || !written || written.status === "Unknown" || forAnotherQuery) return retrieving;
  const graph = {
    current: desired,
    updates,
    dropped: [],
    notes: written.status === "True" && written.message ? [written.message] : [],
  };
  if (written.status === "True") return afterAttempt(retrieving, graph, now);
  const { reason = "", message = "", lastTransitionTime } = written;
  const at = Date.parse(lastTransitionTime ?? "");
  const answer = updates.length > 0 ? { graph, at } : undefined;
  return afterAttempt({ ...retrieving, answer }, { reason, message }, now);
}
