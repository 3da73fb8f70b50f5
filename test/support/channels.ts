import type { ReleaseFacts } from "../../src/release/channels/changes.ts";
import { type Promotion, promote } from "../../src/release/channels/promote.ts";
import { GraphReader } from "../../src/release/channels/reader.ts";
import { GraphStore } from "../../src/release/channels/store.ts";
import { digestOfBytes } from "../../src/release/registry/digests.ts";
import { parseImageReference } from "../../src/release/registry/reference.ts";
import { openRepository } from "../../src/release/registry/repository.ts";
import { serveRegistry } from "./registry.ts";

export const digestOf = (version: string) => digestOfBytes(Buffer.from(version));
export const facts = (version: string, more = {}): ReleaseFacts => ({
  version,
  digest: digestOf(version),
  previous: [],
  ...more,
});

/** A repository in a small registry, and the steps that the commands take in it. */
export async function serveChannels() {
  const registry = await serveRegistry();
  const repository = `${registry.host}/shop`;
  const remote = openRepository(parseImageReference(repository), "pull,push", { proxy: {} });
  async function open(through = remote) {
    const store = new GraphStore(through);
    await store.read();
    return store;
  }
  return {
    registry,
    repository,
    remote,
    open,
    promote: async (version: string, more: Partial<Promotion> = {}, through = remote) =>
      promote(await open(through), { release: facts(version), channels: ["stable"], now: Date.now(), ...more }),
    async change(edit: any, through = remote) {
      const store = await open(through);
      await store.add(edit);
      await store.publish();
    },
    /** What a cluster reads. */
    published: async () => (await new GraphReader().read(repository, { proxy: {} })) ?? [],
  };
}
