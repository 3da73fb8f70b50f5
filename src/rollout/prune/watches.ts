import type { ObjectRef } from "../../api/object.ts";
import { managedLabel } from "../../desired/stamp.ts";
import { ObjectCache } from "../../kube/cache.ts";
import type { KubeClient } from "../../kube/client.ts";
import { hasCode } from "../../kube/errors.ts";
import type { Logger } from "../../kube/log.ts";
import { kindKey } from "../plan/plan.ts";

type Options = {
  client: KubeClient;
  log: Logger;
  /** An object may have gone. */
  onGone: () => void;
  /** A watch has been closed, because the server refuses it. */
  onRefused: () => void;
};

/** Watches leftovers and terminating objects by their kinds, to learn when they go. */
export class DroppedWatches {
  readonly #options: Options;
  readonly #watches = new Map<string, { cache: ObjectCache; controller: AbortController }>();

  constructor(options: Options) {
    this.#options = options;
  }

  /** False also if that is not known. */
  shows(ref: ObjectRef): boolean {
    return this.#watches.get(kindKey(ref))?.cache.get(ref) !== undefined;
  }

  retain(refs: readonly ObjectRef[]): void {
    const wanted = new Map(refs.map((ref) => [kindKey(ref), ref]));
    for (const key of this.#watches.keys()) if (!wanted.has(key)) this.#close(key);
    for (const [key, ref] of wanted) if (!this.#watches.has(key)) this.#open(key, ref);
  }

  #open(key: string, { apiVersion, kind }: ObjectRef): void {
    const { client, log, onGone, onRefused } = this.#options;
    const controller = new AbortController();
    const selection = { apiVersion, kind, labelSelector: `${managedLabel}=true` };
    const cache: ObjectCache = new ObjectCache(client, selection, {
      log,
      signal: controller.signal,
      metadataOnly: true,
      trim: ({ metadata }) => ({ apiVersion, kind, metadata: { ...metadata, managedFields: [], annotations: {} } }),
      onChange: (object) => object || onGone(),
      onState: () => {
        if (cache.isFresh) return onGone();
        // A leftover may have lost its conversion webhook for good. Its watch must not make the release count as unobserved.
        if (!hasCode(cache.error, 400, 403, 405, 500, 503, 504)) return;
        this.#close(key);
        onRefused();
      },
    });
    this.#watches.set(key, { cache, controller });
  }

  #close(key: string): void {
    this.#watches.get(key)?.controller.abort();
    this.#watches.delete(key);
  }
}
