// Made-up evidence, to show that each check can fail. Times are in seconds.
import type { Entry, Fixture } from "./releases.ts";
import type { Write } from "./writes.ts";

const second = 1000;

export function request(at: number, resource: string, name: string, more: Partial<Write> = {}): Write {
  const times = { sentAt: at * second, answeredAt: at * second + 5 };
  return { account: "leader", verb: "patch", resource, name, code: 200, ...times, ...more };
}
export const write = (at: number, { ref }: Pick<Entry, "ref">, more?: Partial<Write>) =>
  request(at, `${ref.kind.toLowerCase()}s`, ref.name, more);
export const status = (at: number, entries: object[]) =>
  request(at, "clusterversions", "version", { subresource: "status", body: { status: { history: entries } } });

export const renewals = Array.from({ length: 100 }, (_, at) =>
  request(at, "leases", "version", { body: { spec: { holderIdentity: "x", leaseDurationSeconds: 5 } } }),
);

/** What the scenario's neighbours write after the install. */
export function addOthersFields(fixture: Fixture, final: Map<Entry, any>): void {
  const shared = final.get(fixture.shared);
  shared.metadata.labels = { neighbour: "yes" };
  shared.metadata.annotations.neighbour = shared.data.neighbour = "yes";
  final.get(fixture.createOnly).data.value = "edited";
}
