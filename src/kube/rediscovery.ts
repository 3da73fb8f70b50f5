import { groupOf } from "../api/object.ts";
import { messageOf } from "../api/text.ts";
import { retryDelay } from "./backoff.ts";
import type { KubeClient } from "./client.ts";
import type { Discovery } from "./discovery.ts";
import type { Logger } from "./log.ts";
import { WorkQueue } from "./queue.ts";
import { crdName } from "./resources.ts";

/** `Created` was seen to happen, `Found` was in a list, and `StatusChanged` is any change that leaves the spec alone. */
export type CrdChange = "Created" | "Found" | "StatusChanged" | "SpecChanged" | "Deleted";

/** Discovery lags behind events, so an awaited API version is read again with this backoff, for about a minute. */
const steps = { first: 1, unexpected: 6, last: 11 };
/** The server accepts a new CRD's names, and then establishes it. Under load, each may take seconds. */
const writesUntilServed = 2;
/** Lets the server's discovery see the same event. */
const lagMs = 20;

/** CRDs and APIServices are both named `<something>.<group>`. */
const groupIn = (name: string): string => name.slice(name.indexOf(".") + 1);
const serviceName = (apiVersion: string): string => apiVersion.split("/").toReversed().join(".");

/** Decides, from the events of CRDs and APIServices, when to read an API version's discovery again. */
export class Rediscovery {
  readonly #discovery: Discovery;
  readonly #queue: WorkQueue;
  /** By group and then by the name of a CRD, how many more writes of its status must come before it is served. */
  readonly #crds = new Map<string, Map<string, number>>();
  readonly #services = new Set<string>();
  /** By API version, the next step of its backoff. */
  readonly #steps = new Map<string, number>();
  /** The groups that have changed while all were being read at once. The answer may be from before. */
  #changedMeanwhile: Set<string> | undefined;

  constructor({ discovery, budget }: KubeClient, log: Logger, signal: AbortSignal) {
    this.#discovery = discovery;
    this.#queue = new WorkQueue({
      concurrency: 4,
      budget,
      run: async (apiVersion) => {
        await discovery.refresh(apiVersion);
        this.#steps.set(apiVersion, this.#nextStep(apiVersion) + 1);
        if (discovery.isAwaited(apiVersion) || this.#expectsKind(apiVersion)) this.poll(apiVersion);
      },
      onFailure: (apiVersion, { error }) =>
        log.debug({ apiVersion, error: messageOf(error) }, "discovery failed; retrying"),
    });
    signal.addEventListener("abort", () => void this.#queue.stop());
  }

  /** Call it once CRDs and APIServices have been listed, so that the answer is no older than they are. */
  async readAll(): Promise<void> {
    const changed = (this.#changedMeanwhile = new Set<string>());
    await this.#discovery.readAll();
    this.#changedMeanwhile = undefined;
    for (const group of changed) this.#groupChanged(group, () => true);
  }

  hasGroup(group: string): boolean {
    return this.#crds.has(group);
  }

  readSoon(apiVersion: string): void {
    this.#queue.addAfter(apiVersion, 100);
  }

  /** For an API version that lacks a wanted kind. A group with no CRD and no APIService gains none without an event. */
  poll(apiVersion: string): void {
    const step = this.hasGroup(groupOf({ apiVersion })) ? this.#nextStep(apiVersion) : Infinity;
    if (step <= steps.last) this.#queue.addAfter(apiVersion, retryDelay(step));
  }

  resetBackoff(apiVersion: string): void {
    this.#steps.delete(apiVersion);
  }

  crdChanged(name: string, change: CrdChange): void {
    const crds = this.#crdsOf(groupIn(name));
    const writesLeft = change === "StatusChanged" ? Math.max(0, (crds.get(name) ?? 0) - 1) : 0;
    if (change === "Deleted") crds.delete(name);
    else crds.set(name, change === "Created" ? writesUntilServed : writesLeft);
    const isDue = this.#isDue(name);
    const mayAffectAll = change === "SpecChanged" || change === "Deleted";
    this.#groupChanged(groupIn(name), (version) => mayAffectAll || (isDue && this.#services.has(serviceName(version))));
  }

  serviceChanged(name: string, exists: boolean): void {
    if (exists) this.#services.add(name);
    else this.#services.delete(name);
    const crds = this.#crdsOf(groupIn(name));
    // The server makes an APIService for each version of a CRD, long before it serves the kind.
    const isEarly = exists && [...crds.values()].some((writesLeft) => writesLeft > 0);
    this.#groupChanged(groupIn(name), (version) => !isEarly && serviceName(version) === name);
  }

  #crdsOf(group: string): Map<string, number> {
    const crds = this.#crds.get(group) ?? new Map<string, number>();
    this.#crds.set(group, crds);
    return crds;
  }

  #versionsOf(group: string): string[] {
    return this.#discovery.apiVersions().filter((apiVersion) => groupOf({ apiVersion }) === group);
  }

  /** Whether the CRD should be served by now, and no version lists it. */
  #isDue(name: string): boolean {
    const isIn = (version: string): boolean =>
      this.#discovery.resourcesOf(version).some((one) => crdName(one) === name);
    return this.#crds.get(groupIn(name))?.get(name) === 0 && !this.#versionsOf(groupIn(name)).some(isIn);
  }

  #expectsKind(apiVersion: string): boolean {
    const names = [...(this.#crds.get(groupOf({ apiVersion }))?.keys() ?? [])];
    return this.#services.has(serviceName(apiVersion)) && names.some((name) => this.#isDue(name));
  }

  /** Unless a kind is due, the reads are only a precaution, and begin later. */
  #nextStep(apiVersion: string): number {
    return Math.max(this.#steps.get(apiVersion) ?? 0, this.#expectsKind(apiVersion) ? steps.first : steps.unexpected);
  }

  #groupChanged(group: string, isAffected: (apiVersion: string) => boolean): void {
    this.#changedMeanwhile?.add(group);
    for (const apiVersion of this.#versionsOf(group)) {
      this.#steps.delete(apiVersion);
      if (isAffected(apiVersion)) this.#queue.addAfter(apiVersion, lagMs);
      else if (this.#discovery.isAwaited(apiVersion)) this.#queue.addAfter(apiVersion, retryDelay(steps.unexpected));
    }
  }
}
