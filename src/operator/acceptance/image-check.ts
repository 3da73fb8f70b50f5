import { sameJson } from "../../api/json.ts";
import { messageOf } from "../../api/text.ts";
import { sleep } from "../../kube/backoff.ts";
import type { KnownLocations, Presence } from "../../release/registry/presence.ts";
import { nothingChecked } from "../../updates/missing-images.ts";
import type { OperatorContext } from "../context.ts";
import type { PullMemory } from "../releases/pull-memory.ts";

/** `release` is its `imageHome`, and `generation` is ClusterVersion's. */
export type ImageRequest = { release: string; images: string[]; generation: number };
export type ImageResult = { request: ImageRequest; presence?: Presence };

/** An absent image is asked for again, soon at first, so that pushing it starts the update. */
const firstRetryMs = 2_000;
const maxRetryMs = 30_000;
/** A request may wait days for its window, and an image be deleted meanwhile. */
const repeatMs = 10 * 60_000;

/** Looks for the images of a requested release, in the background. */
export class ImageCheck {
  readonly #context: OperatorContext;
  readonly #pulls: PullMemory;
  #result: ImageResult | undefined;
  #cancel = new AbortController();
  #running: Promise<void> | undefined;

  constructor(context: OperatorContext, pulls: PullMemory) {
    this.#context = context;
    this.#pulls = pulls;
  }

  snapshot(): ImageResult | undefined {
    return this.#result;
  }

  /** Starts the check unless it is already running, and cancels any other. */
  setRequest(request: ImageRequest | undefined): void {
    if (sameJson(request, this.#result?.request)) return;
    this.#cancel.abort();
    this.#cancel = new AbortController();
    this.#result = request && { request };
    if (request) this.#running = this.#run(request, this.#cancel.signal);
  }

  async stop(): Promise<void> {
    this.setRequest(undefined);
    await this.#running;
  }

  async #run(request: ImageRequest, signal: AbortSignal): Promise<void> {
    const known: KnownLocations = new Map();
    for (let retryMs = firstRetryMs; !signal.aborted; retryMs = Math.min(maxRetryMs, 2 * retryMs)) {
      const presence = await this.#check(request, known, signal).catch((error: unknown) => {
        const last = this.#result?.presence;
        return last ?? nothingChecked(request.images, `the registry settings cannot be read: ${messageOf(error)}`);
      });
      if (signal.aborted) return;
      this.#result = { request, presence };
      this.#context.enqueue("now");
      await sleep(presence.absent.length > 0 ? retryMs : repeatMs, signal);
      if (presence.absent.length === 0) known.clear();
    }
  }

  async #check({ release, images }: ImageRequest, known: KnownLocations, signal: AbortSignal): Promise<Presence> {
    const { client, options, inputs } = this.#context;
    const { readAccess } = await import("../../release/sources/access.ts");
    const { checkPresence } = await import("../../release/registry/presence.ts");
    const { registry, quotaKey } = await readAccess(client, options, inputs.get("proxy"));
    return checkPresence(release, images, { ...registry, ...this.#pulls.optionsFor(quotaKey), signal }, known);
  }
}
