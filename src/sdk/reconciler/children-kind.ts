import { shortHash } from "../../api/hash.ts";
import { type KubeObject, type ObjectRef, qualifiedName, refOf } from "../../api/object.ts";
import { hasCode } from "../../kube/errors.ts";
import type { CachedWatch } from "../cached-watch.ts";
import type { Client } from "../client.ts";
import type { Index } from "../watch.ts";
import { childLabel } from "./children-manifest.ts";
import { differences } from "./children-match.ts";
import { checkMayCreate, controllerOf, isChildOf, nameTaken } from "./children-owner.ts";
import { explainRefusal } from "./children-refusal.ts";

/** One run of one owner. `seen` is told of each write, so that its event does not run the owner again. */
export type OwnerRun = { owner: KubeObject; seen: (object: KubeObject) => void };

/** No object has this version. An apply that states it creates a missing object, and conflicts with any other. */
const onlyIfMissing = "1";
const maxAttempts = 5;

/** The children of one kind. Every write has a precondition, so a cache that lags can only cost a retry. */
export class ChildKind {
  readonly watch: CachedWatch;
  readonly #client: Client;
  readonly #operator: string;
  /** By uid, a hash of the manifest and of the differences that applying it did not remove. */
  readonly #settled = new Map<string | undefined, string>();
  /** The uids of children that we have deleted, and that the cache may still hold. */
  readonly #deleted = new Set<string | undefined>();
  /** Made on first use, since most reconcilers never list. */
  #byOwner: Index | undefined;

  constructor(watch: CachedWatch, client: Client, operator: string) {
    this.watch = watch;
    this.#client = client;
    this.#operator = operator;
    watch.subscribe((object, previous) => {
      if (!previous || previous.metadata.uid === object?.metadata.uid) return;
      this.#settled.delete(previous.metadata.uid);
      this.#deleted.delete(previous.metadata.uid);
    });
  }

  apply(manifest: KubeObject, run: OwnerRun): Promise<KubeObject> {
    return this.#createOr(manifest, run, async (live) =>
      this.#matches(manifest, live) ? live : this.#send(manifest, live, run),
    );
  }

  ensure(manifest: KubeObject, run: OwnerRun): Promise<KubeObject> {
    return this.#createOr(manifest, run, (live) => this.#labelled(live, run));
  }

  get(ref: ObjectRef, run: OwnerRun): Promise<KubeObject | undefined> {
    return this.#ifChild(ref, run, (live) => this.#labelled(live, run));
  }

  /** Copies, from the cache. */
  list({ owner }: OwnerRun): KubeObject[] {
    this.#byOwner ??= this.watch.index((child) => [controllerOf(child)?.uid ?? ""]);
    return this.#byOwner
      .get(owner.metadata.uid ?? "")
      .filter(({ metadata }) => metadata.deletionTimestamp || !this.#deleted.has(metadata.uid))
      .toSorted((a, b) => (qualifiedName(a.metadata) < qualifiedName(b.metadata) ? -1 : 1));
  }

  async delete(ref: ObjectRef, run: OwnerRun): Promise<boolean> {
    const existed = await this.#ifChild(ref, run, async (live) => {
      if (live.metadata.deletionTimestamp) return true;
      const wasThere = await this.#client.delete(ref, preconditionsOf(live));
      if (this.watch.peek(qualifiedName(ref))?.metadata.uid === live.metadata.uid) this.#deleted.add(live.metadata.uid);
      return wasThere;
    });
    return existed ?? false;
  }

  /** A child that is not in the cache is usually missing, so the first attempt creates it without asking. */
  #createOr(manifest: KubeObject, run: OwnerRun, act: (live: KubeObject) => Promise<KubeObject>): Promise<KubeObject> {
    const ref = refOf(manifest);
    return retryConflicts(async (isRetry) => {
      // During a deletion, it matters beforehand whether the child is missing.
      const mustAsk = isRetry || run.owner.metadata.deletionTimestamp !== undefined;
      const live = mustAsk ? await this.#client.get(ref) : this.#cached(ref, run);
      if (live && !isChildOf(live, run.owner)) throw nameTaken(live, run.owner);
      if (live) return act(live);
      checkMayCreate(manifest, run.owner);
      return this.#send(manifest, undefined, run);
    });
  }

  /** Only the server can say that a child is missing: its label may have been removed. */
  #ifChild<T>(ref: ObjectRef, run: OwnerRun, act: (live: KubeObject) => Promise<T>): Promise<T | undefined> {
    return retryConflicts(async (isRetry) => {
      const live = (isRetry ? undefined : this.#cached(ref, run)) ?? (await this.#client.get(ref));
      return live && isChildOf(live, run.owner) ? act(live) : undefined;
    });
  }

  #cached(ref: ObjectRef, { owner }: OwnerRun): KubeObject | undefined {
    const cached = this.watch.peek(qualifiedName(ref));
    return cached && isChildOf(cached, owner) && !this.#deleted.has(cached.metadata.uid) ? cached : undefined;
  }

  #matches(manifest: KubeObject, live: KubeObject): boolean {
    const left = differences(manifest, live, this.#operator);
    return left.length === 0 || this.#settled.get(live.metadata.uid) === shortHash([manifest, left]);
  }

  async #send(manifest: KubeObject, live: KubeObject | undefined, run: OwnerRun): Promise<KubeObject> {
    const preconditions = live ? preconditionsOf(live) : { resourceVersion: onlyIfMissing };
    const body: KubeObject = { ...manifest, metadata: { ...manifest.metadata, ...preconditions } };
    const stored: KubeObject = await this.#client.apply(body).catch((error: unknown) => {
      throw explainRefusal(error, { manifest, live, owner: run.owner, operator: this.#operator });
    });
    run.seen(stored);
    const left = differences(manifest, stored, this.#operator);
    if (left.length > 0) this.#settled.set(stored.metadata.uid, shortHash([manifest, left]));
    else this.#settled.delete(stored.metadata.uid);
    return stored;
  }

  /** Without its label, a child is not watched. */
  async #labelled(live: KubeObject, run: OwnerRun): Promise<KubeObject> {
    if (live.metadata.labels?.[childLabel] === this.#operator) return live;
    const metadata = { resourceVersion: live.metadata.resourceVersion, labels: { [childLabel]: this.#operator } };
    const stored: KubeObject = await this.#client.patch(refOf(live), { metadata });
    run.seen(stored);
    return stored;
  }
}

type Preconditions = { uid?: string; resourceVersion?: string };

/** The uid stops an apply from creating the object again. The version shows that it has not changed hands. */
function preconditionsOf({ metadata: { uid, resourceVersion } }: KubeObject): Preconditions {
  return { uid, resourceVersion };
}

async function retryConflicts<T>(attempt: (isRetry: boolean) => Promise<T>): Promise<T> {
  for (let count = 1; ; count++) {
    try {
      return await attempt(count > 1);
    } catch (error) {
      if (!hasCode(error, 409) || count === maxAttempts) throw error;
    }
  }
}
