import { RateLimits } from "../../release/http/rate-limits.ts";
import { ManifestCache } from "../../release/registry/manifest-cache.ts";
import type { RegistryOptions } from "../../release/registry/options.ts";
import type { OperatorContext } from "../context.ts";

/** What one pull leaves for the next, so that retries neither ignore a `Retry-After` nor use up a quota of pulls. */
export class PullMemory {
  readonly #manifests = new ManifestCache();
  #rateLimits = new RateLimits();
  #quotaKey = "";

  /** Another login or proxy has a quota of its own, and so need not wait. A new request or key does not help. */
  optionsFor(quotaKey: string): Pick<RegistryOptions, "rateLimits" | "manifests"> {
    if (quotaKey !== this.#quotaKey) [this.#quotaKey, this.#rateLimits] = [quotaKey, new RateLimits()];
    return { rateLimits: this.#rateLimits, manifests: this.#manifests };
  }

  /** Reads how the cluster pulls now, for a request that needs no trusted keys. */
  async readOptions({ client, options, inputs }: OperatorContext): Promise<RegistryOptions> {
    const { readAccess } = await import("../../release/sources/access.ts");
    const { registry, quotaKey } = await readAccess(client, options, inputs.get("proxy"));
    return { ...registry, ...this.optionsFor(quotaKey) };
  }
}
