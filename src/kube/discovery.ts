import { groupOf, type KindRef } from "../api/object.ts";
import { type ApiError, hasCode, notServed } from "./errors.ts";
import { nearestKind } from "./nearest-kind.ts";
import type { Requests } from "./requests.ts";
import { readAllVersions, type Resource, resourcesByKind, type ResourcesByKind } from "./resources.ts";

type CrdWatchHooks = {
  isDeleted(resource: Resource): boolean;
  /** Whether a CRD or an APIService of the group has been seen. */
  hasGroup(group: string): boolean;
  /** Refreshes the API version soon, and retries until that succeeds. */
  refreshSoon(apiVersion: string): void;
  /** A kind was asked for, and is not known to be served. */
  onKindMissing(apiVersion: string): void;
  /** A kind that was served is no longer listed. */
  onKindRemoved(apiVersion: string): void;
};

const servedKindsMaxAgeMs = 60_000;

export function apiRoot(apiVersion: string): string {
  return `${apiVersion.includes("/") ? "/apis" : "/api"}/${apiVersion.split("/").map(encodeURIComponent).join("/")}`;
}

/** Cached API discovery. Each API version is read separately, so a broken one does not hide the others. */
export class Discovery {
  readonly #requests: Requests;
  readonly #versions = new Map<string, ResourcesByKind>();
  readonly #reading = new Map<string, Promise<void>>();
  readonly #listeners = new Set<{ kind: KindRef; notify: () => void; served: boolean }>();
  #servedKinds: Promise<Map<string, ResourcesByKind>> | undefined;
  /** Set while CRDs are watched. New kinds are then reported as they appear, so callers need not poll. */
  crdWatch: CrdWatchHooks | undefined;

  constructor(requests: Requests) {
    this.#requests = requests;
  }

  /** Takes these kinds as served, which saves a request for each API version. One that is not gets a 404 when read. */
  assume(resources: Resource[]): void {
    for (const resource of resources) {
      const known = this.#versions.get(resource.apiVersion) ?? new Map<string, Resource>();
      this.#versions.set(resource.apiVersion, known.set(resource.kind, resource));
    }
  }

  /** Fills the cache with the API versions that have not been asked about, which saves a request for each. */
  async readAll(): Promise<void> {
    for (const [apiVersion, served] of await readAllVersions(this.#requests))
      if (!this.#versions.has(apiVersion) && !this.#reading.has(apiVersion)) this.#versions.set(apiVersion, served);
    this.notifySubscribers();
  }

  /** Looks in the cache only. */
  lookup({ apiVersion, kind }: KindRef): Resource | undefined {
    const resource = this.#versions.get(apiVersion)?.get(kind);
    return resource && this.crdWatch?.isDeleted(resource) ? undefined : resource;
  }

  /** The kind's resource, or `undefined` if it is not served. The cache lags, so it says no only if there is no such group. */
  async resolve(kind: KindRef): Promise<Resource | undefined> {
    const isAbsent = (): boolean =>
      this.#versions.has(kind.apiVersion) && this.crdWatch?.hasGroup(groupOf(kind)) === false;
    if (!this.lookup(kind) && !isAbsent()) await this.refresh(kind.apiVersion);
    const resource = this.lookup(kind);
    if (!resource) this.crdWatch?.onKindMissing(kind.apiVersion);
    return resource;
  }

  /** The error for a kind that `resolve` did not find, with the nearest kind. Retries share one read of all groups. */
  async notServedError(kind: KindRef): Promise<ApiError> {
    if (!this.#servedKinds) setTimeout(() => (this.#servedKinds = undefined), servedKindsMaxAgeMs).unref();
    const served = await (this.#servedKinds ??= readAllVersions(this.#requests));
    // What is known of the kind's own API version is newer.
    const others = [...served].flatMap(([version, kinds]) => (version === kind.apiVersion ? [] : [...kinds.values()]));
    const siblings = this.resourcesOf(kind.apiVersion).filter((each) => each.kind !== kind.kind);
    return notServed(kind, nearestKind(kind, [...siblings, ...others]));
  }

  /** Reads an API version again. Concurrent callers share one request. */
  refresh(apiVersion: string): Promise<void> {
    const reading =
      this.#reading.get(apiVersion) ?? this.#read(apiVersion).finally(() => this.#reading.delete(apiVersion));
    this.#reading.set(apiVersion, reading);
    return reading;
  }

  /** Calls `notify` whenever the kind starts or stops being served, until the returned function is called. */
  subscribe(kind: KindRef, notify: () => void): () => void {
    const listener = { kind, notify, served: this.lookup(kind) !== undefined };
    this.#listeners.add(listener);
    // The cached result may date from just before the kind was served, and nothing was polling for it.
    if (!listener.served && this.#versions.has(kind.apiVersion)) this.crdWatch?.onKindMissing(kind.apiVersion);
    return () => void this.#listeners.delete(listener);
  }

  /** The API versions that have been read, or are being read. */
  apiVersions(): string[] {
    return [...new Set([...this.#versions.keys(), ...this.#reading.keys()])];
  }

  /** The kinds of an API version that has been read. */
  resourcesOf(apiVersion: string): Resource[] {
    return [...(this.#versions.get(apiVersion)?.values() ?? [])];
  }

  /** Whether a subscriber is waiting for a kind of this API version to be served. */
  isAwaited(apiVersion: string): boolean {
    return [...this.#listeners].some(({ kind, served }) => !served && kind.apiVersion === apiVersion);
  }

  /** Notifies each subscriber whose kind has started or stopped being served. */
  notifySubscribers(): void {
    for (const listener of this.#listeners) {
      if (listener.served === (this.lookup(listener.kind) !== undefined)) continue;
      listener.served = !listener.served;
      listener.notify();
    }
  }

  async #read(apiVersion: string): Promise<void> {
    const response = await this.#requests.json("GET", apiRoot(apiVersion)).catch((error: unknown) => {
      if (hasCode(error, 404)) return {};
      throw error;
    });
    const served = resourcesByKind(apiVersion, response);
    const before = [...(this.#versions.get(apiVersion)?.keys() ?? [])];
    this.#versions.set(apiVersion, served);
    if (before.some((kind) => !served.has(kind))) this.crdWatch?.onKindRemoved(apiVersion);
    this.notifySubscribers();
  }
}
