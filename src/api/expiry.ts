/** A setting that ends by itself. It may stay in the spec afterwards, without effect. */
type Expiring = { until?: string };

export function unexpired<Item extends Expiring>(items: readonly Item[] | undefined, now: number): Item[] {
  return (items ?? []).filter(({ until = "" }) => !(Date.parse(until) <= now));
}

/** When the next of these ends, or `Infinity`. */
export function nextExpiry(items: readonly Expiring[], now: number): number {
  return Math.min(...unexpired(items, now).map(({ until = "" }) => Date.parse(until) || Infinity));
}
