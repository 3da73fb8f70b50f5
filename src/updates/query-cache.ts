/** Whether a query matches, or why that could not be learnt. */
export type QueryResult = boolean | { error: string };

const betweenQueriesMs = 1000;
const resultLifeMs = 60 * 60_000;
/** Shorter, so that a brief outage of Prometheus does not hide updates for an hour. */
const failureLifeMs = 2 * 60_000;

/** The results of PromQL queries, and the order and pace in which to ask them, so that a graph cannot swamp Prometheus. */
export class QueryCache {
  readonly #entries = new Map<string, { result: QueryResult; expires: number }>();
  #quietUntil = 0;

  /** The latest result. It stands until the next one is in, so that verdicts do not flicker. */
  get(query: string): QueryResult | undefined {
    return this.#entries.get(query)?.result;
  }

  record(query: string, result: QueryResult, now: number): void {
    this.#entries.set(query, { result, expires: now + (typeof result === "boolean" ? resultLifeMs : failureLifeMs) });
    this.#quietUntil = now + betweenQueriesMs;
  }

  /** Which of `wanted` to ask next, and from when: those never asked first, in the order given. */
  next(wanted: Iterable<string>): { query: string; at: number } | undefined {
    const due = [...wanted].map((query) => ({ query, at: this.#entries.get(query)?.expires ?? 0 }));
    const [first] = due.toSorted((a, b) => a.at - b.at);
    return first && { query: first.query, at: Math.max(first.at, this.#quietUntil) };
  }

  /** Forgets expired results that nothing is renewing. */
  prune(wanted: ReadonlySet<string>, now: number): void {
    for (const [query, { expires }] of this.#entries)
      if (expires <= now && !wanted.has(query)) this.#entries.delete(query);
  }
}
