import { kinds } from "../api/kinds.ts";
import type { KubeObject } from "../api/object.ts";
import { ObjectCache } from "./cache.ts";
import type { KubeClient } from "./client.ts";
import { monotonicNow } from "./clock.ts";
import type { Logger } from "./log.ts";
import { type CrdChange, Rediscovery } from "./rediscovery.ts";
import { crdName, type Resource } from "./resources.ts";

/** `changedAt` is the monotonic time at which this process saw the CRD's spec change. */
export type CrdState = { generation: number; changedAt?: number };

export type CrdListener = {
  onSpecChange?: (name: string) => void;
  onChange?: (crd: KubeObject | undefined, previous: KubeObject | undefined) => void;
  /** The state of the watch has changed. */
  onState?: () => void;
};

export interface CrdWatch {
  ready: Promise<unknown>;
  /** The metadata of every CRD. Share it: to list CRDs, even by label, the server decodes every schema. */
  cache: ObjectCache;
  /** The CRD behind a resource, if it has one. */
  of(resource: Resource): CrdState | undefined;
  /** Returns the function that unsubscribes. */
  subscribe(listener: CrdListener): () => void;
}

function trimMetadata({ apiVersion, kind, metadata }: KubeObject): KubeObject {
  const { name, resourceVersion, generation, deletionTimestamp } = metadata;
  return { apiVersion, kind, metadata: { name, resourceVersion, generation, deletionTimestamp } };
}

function changeOf(crd: KubeObject | undefined, previous: KubeObject | undefined, isEvent: boolean): CrdChange {
  if (!crd || crd.metadata.deletionTimestamp) return "Deleted";
  if (previous && crd.metadata.generation !== previous.metadata.generation) return "SpecChanged";
  if (!isEvent) return "Found";
  return previous ? "StatusChanged" : "Created";
}

/**
 * Watches the metadata of all CRDs and APIServices, and refreshes the client's discovery when they change. Of a CRD it
 * keeps what `keep` returns, and otherwise little more than the name.
 */
export function watchCrds(
  client: KubeClient,
  log: Logger,
  signal: AbortSignal,
  keep?: (crd: KubeObject) => KubeObject | undefined,
): CrdWatch {
  const { discovery } = client;
  const rediscovery = new Rediscovery(client, log, signal);
  const changedAt = new Map<string, number>();
  const deleted = new Set<string>();
  const listeners = new Set<CrdListener>();

  const settings = { metadataOnly: true, log, signal };
  const cache: ObjectCache = new ObjectCache(client, kinds.crd, {
    ...settings,
    trim: (crd) => keep?.(crd) ?? trimMetadata(crd),
    onState: () => listeners.forEach(({ onState }) => onState?.()),
    onChange: (crd, previous) => {
      const [name, change] = [(crd ?? previous)?.metadata.name ?? "", changeOf(crd, previous, cache.isFresh)];
      if (change === "Deleted") deleted.add(name);
      else deleted.delete(name);
      if (change === "SpecChanged") changedAt.set(name, monotonicNow());
      for (const { onSpecChange, onChange } of listeners) {
        if (change === "SpecChanged") onSpecChange?.(name);
        onChange?.(crd, previous);
      }
      discovery.notifySubscribers();
      rediscovery.crdChanged(name, change);
    },
  });
  const services = new ObjectCache(client, kinds.apiService, {
    ...settings,
    trim: trimMetadata,
    onChange: (service, previous) =>
      rediscovery.serviceChanged((service ?? previous)?.metadata.name ?? "", service !== undefined),
  });
  discovery.crdWatch = {
    isDeleted: (resource) => deleted.size > 0 && deleted.has(crdName(resource)),
    hasGroup: (group) => rediscovery.hasGroup(group),
    refreshSoon: (apiVersion) => rediscovery.readSoon(apiVersion),
    onKindMissing: (apiVersion) => rediscovery.poll(apiVersion),
    // A server that has just started, or one of several, may not list a kind yet. No event follows, so poll again.
    onKindRemoved: (apiVersion) => rediscovery.resetBackoff(apiVersion),
  };

  return {
    ready: Promise.all([cache.ready, services.ready]).then(() => (signal.aborted ? undefined : rediscovery.readAll())),
    cache,
    of: (resource) => {
      const name = crdName(resource);
      const generation = cache.get({ name })?.metadata.generation;
      return generation === undefined ? undefined : { generation, changedAt: changedAt.get(name) };
    },
    subscribe: (listener) => {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
  };
}
