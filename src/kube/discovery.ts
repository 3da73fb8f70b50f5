import * as z from "zod";
import type { KindRef } from "../api/object.ts";
import { parseWith } from "../api/validation.ts";
import { hasCode } from "./errors.ts";
import type { Requests } from "./requests.ts";

export type Resource = KindRef & { plural: string; namespaced: boolean };

type Follower = {
  isWithdrawn(resource: Resource): boolean;
  /** Reads the API version now, and until that succeeds. */
  expect(apiVersion: string): void;
  /** A kind was asked for, and is not known to be served. */
  missed(apiVersion: string): void;
  /** A kind that was served is no longer listed. */
  shrank(apiVersion: string): void;
};

const resourceListSchema = z.object({
  resources: z
    .array(
      z.object({ name: z.string(), kind: z.string(), namespaced: z.boolean(), verbs: z.array(z.string()).nullish() }),
    )
    .nullish(),
});

export function apiRoot(apiVersion: string): string {
  return `${apiVersion.includes("/") ? "/apis" : "/api"}/${apiVersion.split("/").map(encodeURIComponent).join("/")}`;
}

/** Where resources share a kind, its objects are in the one that can be read: `templates`, not `processedtemplates`. */
export function resourcesByKind(apiVersion: string, answer: unknown): Map<string, Resource> {
  const listed = parseWith(resourceListSchema, answer, `discovery of ${apiVersion}`).resources ?? [];
  const whole = listed.filter(({ name }) => !name.includes("/"));
  const resources = new Map<string, Resource>();
  for (const { name, kind, namespaced } of [...whole.filter(({ verbs }) => verbs?.includes("get")), ...whole])
    if (!resources.has(kind)) resources.set(kind, { apiVersion, kind, plural: name, namespaced });
  return resources;
}

/** Which kinds the server serves. Each API version is read alone, so one that is broken hides no other. */
export class Discovery {
  readonly #requests: Requests;
  readonly #versions = new Map<string, Map<string, Resource>>();
  readonly #reading = new Map<string, Promise<void>>();
  readonly #listeners = new Set<{ kind: KindRef; notify: () => void; served: boolean }>();
  /** Set by `followDefinitions`, which reports new kinds as they come, so that nobody has to poll for them. */
  follower: Follower | undefined;

  constructor(requests: Requests) {
    this.#requests = requests;
  }

  /** What is known now, with no request. */
  lookup({ apiVersion, kind }: KindRef): Resource | undefined {
    const resource = this.#versions.get(apiVersion)?.get(kind);
    return resource && this.follower?.isWithdrawn(resource) ? undefined : resource;
  }

  /** The kind's resource, asking the server when that could tell more; `undefined` when it is not served. */
  async resolve(kind: KindRef): Promise<Resource | undefined> {
    if (!this.lookup(kind) && !(this.follower && this.#versions.has(kind.apiVersion)))
      await this.refresh(kind.apiVersion);
    const resource = this.lookup(kind);
    if (!resource) this.follower?.missed(kind.apiVersion);
    return resource;
  }

  /** Reads an API version again. Callers at the same time share one request. */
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
    // What was read while nobody waited may have been read too early.
    if (!listener.served && this.#versions.has(kind.apiVersion)) this.follower?.expect(kind.apiVersion);
    return () => void this.#listeners.delete(listener);
  }

  /** The API versions that have been asked about. */
  apiVersions(): string[] {
    return [...new Set([...this.#versions.keys(), ...this.#reading.keys()])];
  }

  /** The kinds of an API version that has been read. */
  resourcesOf(apiVersion: string): Resource[] {
    return [...(this.#versions.get(apiVersion)?.values() ?? [])];
  }

  /** Whether anyone waits for a kind of this API version. */
  isAwaited(apiVersion: string): boolean {
    return [...this.#listeners].some(({ kind, served }) => !served && kind.apiVersion === apiVersion);
  }

  /** Tells subscribers of what has changed. */
  announce(): void {
    for (const listener of this.#listeners) {
      if (listener.served === (this.lookup(listener.kind) !== undefined)) continue;
      listener.served = !listener.served;
      listener.notify();
    }
  }

  async #read(apiVersion: string): Promise<void> {
    const answer = await this.#requests.json("GET", apiRoot(apiVersion)).catch((error: unknown) => {
      if (hasCode(error, 404)) return {};
      throw error;
    });
    const served = resourcesByKind(apiVersion, answer);
    const before = [...(this.#versions.get(apiVersion)?.keys() ?? [])];
    this.#versions.set(apiVersion, served);
    if (before.some((kind) => !served.has(kind))) this.follower?.shrank(apiVersion);
    this.announce();
  }
}
