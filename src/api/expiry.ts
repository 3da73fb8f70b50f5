/** A setting that ends by itself. It stays in the spec afterwards, without effect. */
type Expiring = { until?: string };

export function unexpired<Item extends Expiring>(items: readonly Item[] | undefined, now: number): Item[] {
  return (items ?? []).filter(({ until = "" }) => !(Date.parse(until) <= now));
}
