import { createHash } from "node:crypto";
import { stringAt, valueAt } from "../../api/json.ts";
import type { KubeClient } from "../../kube/client.ts";
import { ApiError } from "../../kube/errors.ts";
import type { Logger } from "../../kube/log.ts";

/** `Throttled` and `Failed` say nothing about the token. */
export type Review = { user: string } | "Rejected" | "Throttled" | "Failed";

const cacheMs = 60_000;
/** Anyone who can reach the port can send tokens. This bounds the load on the API server, and the size of the cache. */
const maxReviewsPerSecond = 5;
const timeoutMs = 5_000;

/** Asks the API server whose a bearer token is. It keeps only a hash of each token. */
export class TokenReviews {
  readonly #client: KubeClient;
  readonly #log: Logger;
  readonly #now: () => number;
  readonly #cache = new Map<string, { at: number; review: Promise<Review> }>();
  #sentAt: number[] = [];

  constructor(client: KubeClient, log: Logger, now = (): number => performance.now()) {
    this.#client = client;
    this.#log = log;
    this.#now = now;
  }

  async review(token: string): Promise<Review> {
    const now = this.#now();
    for (const [key, { at }] of this.#cache) if (now - at >= cacheMs) this.#cache.delete(key);
    const key = createHash("sha256").update(token).digest("base64");
    const cached = this.#cache.get(key);
    if (cached) return cached.review;
    this.#sentAt = this.#sentAt.filter((at) => now - at < 1_000);
    if (this.#sentAt.length >= maxReviewsPerSecond) return "Throttled";
    this.#sentAt.push(now);
    const review = this.#send(token);
    this.#cache.set(key, { at: now, review });
    if ((await review) === "Failed") this.#cache.delete(key);
    return review;
  }

  async #send(token: string): Promise<Review> {
    const body = { apiVersion: "authentication.k8s.io/v1", kind: "TokenReview", spec: { token } };
    try {
      const path = `/apis/${body.apiVersion}/tokenreviews`;
      const status = valueAt(await this.#client.requests.json("POST", path, { body, timeoutMs }), "status");
      const user = valueAt(status, "authenticated") === true && stringAt(status, "user", "username");
      return user ? { user } : "Rejected";
    } catch (error) {
      // Not the message, which may quote the request.
      this.#log.warn({ code: error instanceof ApiError ? error.code : undefined }, "cannot review a scraper's token");
      return "Failed";
    }
  }
}
