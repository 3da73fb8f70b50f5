// Changes a graph in a registry, which has no compare-and-swap. A change is first written under a tag of its own, which
// nobody overwrites. The graph's tag is then written until it holds every change. Whoever writes it last checks last.
import { messageOf } from "../../api/text.ts";
import { parseWith } from "../../api/validation.ts";
import type { RemoteRepository } from "../registry/repository.ts";
import { type Change, changeIdPattern, changeSchema, type Edit, GraphError } from "./changes.ts";
import { mergeChanges, NewerGraphError, nextChangeId } from "./changes.ts";
import { graphTag, readChanges, uploadChanges } from "./document.ts";

const changeTagPrefix = "keelson-change-";
const maxAttempts = 100;

export class GraphStore {
  readonly #repository: RemoteRepository;
  #changes: Change[] = [];
  #published: { digest?: string; count: number } = { count: 0 };

  constructor(repository: RemoteRepository) {
    this.#repository = repository;
  }

  /** Every change that has been read or added. */
  get changes(): readonly Change[] {
    return this.#changes;
  }

  /** How many of them the graph's tag lacked at the last `read`. */
  get unpublished(): number {
    return this.#changes.length - this.#published.count;
  }

  /** Reads the graph, and the changes that it lacks. A damaged graph counts as empty if they can replace it. */
  async read(): Promise<void> {
    const manifest = await this.#repository.manifest(graphTag);
    let published: Change[] = [];
    let damage: GraphError | undefined;
    try {
      if (manifest) published = await readChanges(this.#repository, manifest, `the tag ${graphTag}`);
    } catch (error) {
      if (!(error instanceof GraphError) || error instanceof NewerGraphError) throw error;
      damage = error;
    }
    this.#published = { digest: manifest?.digest, count: published.length };
    this.#changes = mergeChanges(this.#changes, published);
    await this.#readChangeTags();
    if (damage && this.#changes.length === 0) throw new GraphError(`${damage.message}. Delete the tag to start anew`);
  }

  /** Records a change, with all that came before it, so that the tags of those may be deleted. */
  async add(edit: Edit): Promise<Change> {
    const change = parseWith(changeSchema, { id: nextChangeId(this.#changes), ...edit }, "the change");
    const [changes, tag] = [mergeChanges(this.#changes, [change]), changeTagPrefix + change.id];
    await this.#repository.putManifest(await uploadChanges(this.#repository, changes, tag), tag);
    this.#changes = changes;
    return change;
  }

  /** Call it after `read`. It returns once the graph's tag has been seen to hold every change. */
  async publish(): Promise<void> {
    try {
      for (let attempt = 0; this.unpublished > 0; attempt++) {
        if (attempt === maxAttempts) throw new Error(`it was not there after ${maxAttempts} attempts`);
        const manifest = await uploadChanges(this.#repository, this.#changes, graphTag);
        // This only shortens the time for which a slow writer can hide a newer change.
        if ((await this.#repository.resolve(graphTag)) === this.#published.digest)
          await this.#repository.putManifest(manifest, graphTag);
        await this.read();
      }
    } catch (error) {
      const advice = `If the registry's tags are immutable, exempt the tag ${graphTag}. Then run the command again`;
      throw new Error(`the change is recorded, but clusters do not see it yet: ${messageOf(error)}. ${advice}`, {
        cause: error,
      });
    }
  }

  /** Newest first, since one tag usually holds all the older changes. */
  async #readChangeTags(): Promise<void> {
    const tags = (await this.#repository.listTags()).filter((tag) => tag.startsWith(changeTagPrefix));
    for (const tag of tags.toSorted().toReversed()) {
      const id = tag.slice(changeTagPrefix.length);
      if (!changeIdPattern.test(id) || this.#changes.some((change) => change.id === id)) continue;
      // A listed tag may just have been deleted, or its writer may not have finished.
      const manifest = await this.#repository.manifest(tag);
      const found = manifest ? await readChanges(this.#repository, manifest, `the tag ${tag}`) : [];
      this.#changes = mergeChanges(this.#changes, found);
    }
  }
}
