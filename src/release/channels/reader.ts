import { messageOf } from "../../api/text.ts";
import { locationsOf } from "../registry/locate.ts";
import type { Manifest } from "../registry/oci.ts";
import type { RegistryOptions } from "../registry/options.ts";
import { formatImageReference, parseImageReference } from "../registry/reference.ts";
import { openRepository, type RemoteRepository } from "../registry/repository.ts";
import { GraphError } from "./changes.ts";
import { graphTag, readChanges } from "./document.ts";
import { type PromotedRelease, promotedReleases } from "./releases.ts";

/** Polls a repository's graph. It keeps its logins and the last graph, so that a poll with no news is one HEAD. */
export class GraphReader {
  readonly #sessions = new Map<string, RemoteRepository>();
  #closing = new AbortController();
  #settings = "";
  #last: { digest: string; result: PromotedRelease[] | GraphError } | undefined;

  /** Undefined if no location has a graph. A {@link GraphError} is about the content, any other about getting it. */
  async read(repository: string, options: RegistryOptions): Promise<PromotedRelease[] | undefined> {
    const { signal, rateLimits: _, manifests: __, credentialProviders: ___, hostCas, ...plain } = options;
    const settings = JSON.stringify([repository, plain, [...(hostCas ?? [])]]);
    if (settings !== this.#settings) this.#close();
    this.#settings = settings;
    signal?.throwIfAborted();
    const close = (): void => this.#close();
    signal?.addEventListener("abort", close);
    try {
      return await this.#readAny(repository, { ...options, signal: this.#closing.signal });
    } finally {
      signal?.removeEventListener("abort", close);
    }
  }

  #close(): void {
    this.#closing.abort();
    this.#closing = new AbortController();
    this.#sessions.clear();
  }

  async #readAny(repository: string, options: RegistryOptions): Promise<PromotedRelease[] | undefined> {
    // A graph holds only digests and is not trusted, so the mirrors that are limited to digests may serve it too.
    const mirrors = options.mirrors?.map((rule) => ({ ...rule, digestsOnly: false }));
    const problems: string[] = [];
    for (const location of locationsOf(parseImageReference(repository), mirrors)) {
      const name = formatImageReference(location);
      const source = this.#sessions.get(name) ?? openRepository(location, "pull", options);
      // Only a session that has worked is kept: one that met an outage may have fallen back to plain HTTP.
      this.#sessions.delete(name);
      try {
        const manifest = await source.manifest(graphTag);
        options.signal?.throwIfAborted();
        this.#sessions.set(name, source);
        if (manifest) return await this.#releasesIn(source, manifest, name);
      } catch (error) {
        if (error instanceof GraphError || options.signal?.aborted) throw error;
        problems.push(name === repository ? messageOf(error) : `mirror ${name}: ${messageOf(error)}`);
      }
    }
    if (problems.length > 0) throw new Error(`cannot read ${repository}:${graphTag}: ${problems.join("; ")}`);
    return undefined;
  }

  async #releasesIn(source: RemoteRepository, manifest: Manifest, name: string): Promise<PromotedRelease[]> {
    if (this.#last?.digest !== manifest.digest) {
      const result = await readChanges(source, manifest, `${name}:${graphTag}`).then(
        promotedReleases,
        (error: unknown) => (error instanceof GraphError ? error : Promise.reject(error)),
      );
      this.#last = { digest: manifest.digest, result };
    }
    if (this.#last.result instanceof GraphError) throw this.#last.result;
    return this.#last.result;
  }
}
