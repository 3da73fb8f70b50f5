// The kubelet's protocol for credential provider plugins.
import { once } from "node:events";
import * as z from "zod";
import { parseDocument } from "../../api/validation.ts";
import { runPlugin } from "./plugin.ts";
import { durationSchema, type ProviderConfig } from "./provider-config.ts";
import { canonicalRegistry, type ImageReference } from "./reference.ts";

type Login = { username: string; password: string };
/** By the pattern of the images that each login is for. */
type Auth = Record<string, Login>;

const loginSchema = z.object({ username: z.string().default(""), password: z.string().default("") });
const responseSchema = z.object({
  kind: z.literal("CredentialProviderResponse"),
  cacheKeyType: z.enum(["Image", "Registry", "Global"]),
  cacheDuration: durationSchema.nullish(),
  auth: z.record(z.string(), loginSchema).nullish(),
});

/** Runs one plugin, and keeps its logins for as long as it says. */
export class CredentialProvider {
  readonly #config: ProviderConfig;
  readonly #cache = new Map<string, { auth: Auth; expiresAt: number }>();
  readonly #running = new Map<string, Promise<Auth>>();

  constructor(config: ProviderConfig) {
    this.#config = config;
  }

  /** Take the next login only if the last was refused: cached ones that are refused are replaced by new ones. */
  async *loginsFor(image: ImageReference, signal?: AbortSignal): AsyncGenerator<Login> {
    if (!this.#config.matchImages.some((pattern) => matchesImage(pattern, image))) return;
    for (const key of Object.values(cacheKeysOf(image))) {
      const cached = this.#cache.get(key);
      if (cached && Date.now() < cached.expiresAt) yield* matchingLogins(cached.auth, image);
      if (this.#cache.get(key) === cached) this.#cache.delete(key);
    }
    signal?.throwIfAborted();
    const name = cacheKeysOf(image).Image;
    // Parallel requests share one run, so an abort ends only the wait for it.
    const running = this.#running.get(name) ?? this.#run(image).finally(() => this.#running.delete(name));
    this.#running.set(name, running);
    const aborted = signal ? [once(signal, "abort").then(() => Promise.reject(signal.reason))] : [];
    yield* matchingLogins(await Promise.race([running, ...aborted]), image);
  }

  async #run(image: ImageReference): Promise<Auth> {
    const { name, program, apiVersion, args, env, defaultCacheDuration } = this.#config;
    const keys = cacheKeysOf(image);
    const { stdout, failure } = await runPlugin(program, {
      args: args ?? [],
      env: { ...process.env, ...Object.fromEntries((env ?? []).map((entry) => [entry.name, entry.value])) },
      input: `${JSON.stringify({ kind: "CredentialProviderRequest", apiVersion, image: keys.Image })}\n`,
    });
    if (failure) throw new Error(`the credential provider ${name} ${failure}`);
    const schema = responseSchema.extend({ apiVersion: z.literal(apiVersion) });
    const response = parseDocument(schema, stdout, `the answer of the credential provider ${name}`);
    const [auth, durationMs] = [response.auth ?? {}, response.cacheDuration ?? defaultCacheDuration];
    if (durationMs > 0) this.#cache.set(keys[response.cacheKeyType], { auth, expiresAt: Date.now() + durationMs });
    return auth;
  }
}

/** In the order of looking them up. Like the kubelet, Keelson leaves out an image's tag and digest. */
function cacheKeysOf({ registry, repository }: ImageReference): Record<"Image" | "Registry" | "Global", string> {
  return { Image: `${registry}/${repository}`, Registry: registry, Global: "" };
}

/** Reverse order puts a longer path before its prefix, and a name before a wildcard. */
function matchingLogins(auth: Auth, image: ImageReference): Login[] {
  return Object.entries(auth)
    .filter(([pattern]) => matchesImage(pattern.replace(/^https?:\/\//, "").replace(/\/v[12]\/$/, ""), image))
    .toSorted(([a], [b]) => (a < b ? 1 : -1))
    .map(([, login]) => login);
}

/** A `*` stands for part of one label of the host. The port must be the same, and the pattern's path a prefix. */
export function matchesImage(pattern: string, { registry, repository }: ImageReference): boolean {
  const [host = "", ...path] = pattern.split("/");
  const literals = canonicalRegistry(host).split("*");
  const glob = literals.map((text) => text.replaceAll(/\W/g, String.raw`\$&`)).join("[^.:]*");
  return new RegExp(`^${glob}$`).test(registry) && repository.startsWith(path.join("/"));
}
