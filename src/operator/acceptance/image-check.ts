import { sameJson } from "../../api/json.ts";
import { messageOf } from "../../api/text.ts";
import { sleep } from "../../kube/backoff.ts";
import type { RegistryOptions } from "../../release/registry/options.ts";
import type { KnownLocations, Presence } from "../../release/registry/presence.ts";
import { requireFound } from "../../updates/copies.ts";
import { nothingChecked } from "../../updates/missing-images.ts";
import type { OperatorContext } from "../context.ts";
import type { ReleaseResolver } from "../releases/resolver.ts";

type Releases = Pick<ReleaseResolver, "pulls" | "pullAgain">;

export type ImageRequest = {
  /** Its `imageHome`. */
  release: string;
  images: string[];
  /** ClusterVersion's. */
  generation: number;
  /** The images that count as absent unless they are found. */
  mustFind: string[];
  /** Set if the release was pulled without copies of its images, which may yet be pushed. */
  mayGetCopies: boolean;
};
export type ImageResult = { request: ImageRequest; presence?: Presence };

/** An absent image is asked for again, soon at first, so that pushing it starts the update. */
const firstRetryMs = 2_000;
const maxRetryMs = 30_000;
/** A request may wait days for its window, and an image be deleted meanwhile. */
const repeatMs = 10 * 60_000;

/** Looks for the images of a requested release, in the background. */
export class ImageCheck {
  readonly #context: OperatorContext;
  readonly #releases: Releases;
  #result: ImageResult | undefined;
  #cancel = new AbortController();
  #running: Promise<void> | undefined;

  constructor(context: OperatorContext, releases: Releases) {
    this.#context = context;
    this.#releases = releases;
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
      const found = await this.#check(request, known, signal).catch((error: unknown) => {
        const last = this.#result?.presence;
        return last ?? nothingChecked(request.images, `the registry settings cannot be read: ${messageOf(error)}`);
      });
      if (signal.aborted) return;
      const presence = requireFound(found, request.mustFind);
      this.#result = { request, presence };
      this.#context.enqueue("now");
      await sleep(presence.absent.length > 0 ? retryMs : repeatMs, signal);
      if (presence.absent.length === 0) known.clear();
      if (request.mayGetCopies && (await this.#hasCopies(request, signal))) this.#releases.pullAgain(request.release);
    }
  }

  async #check({ release, images }: ImageRequest, known: KnownLocations, signal: AbortSignal): Promise<Presence> {
    const { checkPresence } = await import("../../release/registry/presence.ts");
    return checkPresence(release, images, await this.#access(signal), known);
  }

  /** After a failure, the next round asks again. */
  async #hasCopies({ release }: ImageRequest, signal: AbortSignal): Promise<boolean> {
    if (signal.aborted) return false;
    try {
      const { findCopies } = await import("../../release/registry/pull.ts");
      return (await findCopies(release, await this.#access(signal))) !== undefined;
    } catch {
      return false;
    }
  }

  async #access(signal: AbortSignal): Promise<RegistryOptions> {
    return { ...(await this.#releases.pulls.readOptions(this.#context)), signal };
  }
}
