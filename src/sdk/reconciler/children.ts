import { copyJson, stringAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { groupKind, type KindRef, type KubeObject, type ObjectRef, qualifiedName } from "../../api/object.ts";
import type { Discovery } from "../../kube/discovery.ts";
import { ApiError } from "../../kube/errors.ts";
import { withoutCopies } from "../callbacks.ts";
import type { CachedWatch } from "../cached-watch.ts";
import type { Client } from "../client.ts";
import type { KeySource } from "../controller.ts";
import { typed } from "../types/typed.ts";
import { UsageError } from "../usage-error.ts";
import type { WatchOptions } from "../watch.ts";
import { ChildKind, type OwnerRun } from "./children-kind.ts";
import { type ChildInput, childLabel, childManifest } from "./children-manifest.ts";
import { controllerOf } from "./children-owner.ts";
import type { Children, OwnedKind } from "./options.ts";

type OwnedKindsOptions = {
  operator: string;
  reconciler: string;
  /** The reconciler's `for` watch. */
  owners: CachedWatch;
  owns: OwnedKind[];
  watch: (options: WatchOptions) => CachedWatch;
  client: Client;
  discovery: Discovery;
};

type ChildRef = KindRef & { name?: string; namespace?: string };

/** The children of one owner, for one run. Do not change the objects in the lists. */
export type RunChildren = {
  children: Children;
  /** What `apply` and `ensure` returned. */
  applied: KubeObject[];
  /** What `get` returned, and the Secrets that `list` did. */
  read: KubeObject[];
};

const kindKey = ({ apiVersion, kind }: KindRef): string => `${kind} in ${apiVersion}`;

/** The kinds that one reconciler owns. Make it during set-up, since it starts their watches. */
export class OwnedKinds {
  /** For the controller: a child's events run its owner. */
  readonly sources: KeySource[];
  readonly #options: OwnedKindsOptions;
  readonly #kinds = new Map<string, ChildKind>();

  constructor(options: OwnedKindsOptions) {
    const { operator, owners, owns, watch, client } = (this.#options = options);
    const selection = { namespace: owners.options.namespace, labelSelector: `${childLabel}=${operator}` };
    for (const { apiVersion, kind, optional } of owns) {
      const key = kindKey({ apiVersion, kind });
      if (!this.#kinds.has(key))
        this.#kinds.set(key, new ChildKind(watch({ apiVersion, kind, optional, ...selection }), client, operator));
    }
    this.sources = [...this.#kinds.values()].map((each) => ({
      watch: each.watch,
      keys: withoutCopies((child: KubeObject) => this.#ownerKeys(child)),
    }));
  }

  of(owner: KubeObject, seen: OwnerRun["seen"]): RunChildren {
    const run = { owner, seen };
    const applied: KubeObject[] = [];
    const read: KubeObject[] = [];
    const write = (verb: "apply" | "ensure") => async (input: ChildInput) => {
      const { name, namespace } = input.metadata ?? {};
      if (!name && stringAt(input, "metadata", "generateName"))
        throw new UsageError(
          `a child cannot have a generateName, or no run could find it again: name the ${input.kind}`,
        );
      const ref = await this.#locate({ apiVersion: input.apiVersion, kind: input.kind, name, namespace }, owner);
      // Not the reason KindNotServed, which would blame the operator for what one object asks of it.
      if (!ref)
        throw new ApiError(404, `the server does not serve ${kindKey(input)}`, { reason: "OptionalKindNotServed" });
      const child = await this.#kindOf(ref)[verb](childManifest(input, ref, owner, this.#options.operator), run);
      applied.push(child);
      return copyJson(child);
    };
    const children = typed<Children>({
      apply: write("apply"),
      ensure: write("ensure"),
      get: async (given: ChildRef) => {
        const ref = await this.#locate(given, owner);
        const child = ref && (await this.#kindOf(ref).get(ref, run));
        if (child) read.push(child);
        return copyJson(child);
      },
      list: (kind: KindRef) => {
        const found = this.#kindOf(kind).list(run);
        if (isKind(kind, kinds.secret)) read.push(...copyJson(found));
        return found;
      },
      delete: async (given: ChildRef) => {
        // A name that was computed and is missing must not fall back to that of another child.
        if ("name" in given && !given.name)
          throw new UsageError(`the name of the ${given.kind} to delete is empty: leave it out to mean the owner's`);
        const ref = await this.#locate(given, owner);
        return ref ? this.#kindOf(ref).delete(ref, run) : false;
      },
    });
    return { children, applied, read };
  }

  /** The uid is not compared: when the child of an earlier owner goes, the present one may be waiting for its name. */
  #ownerKeys(child: KubeObject): string[] {
    const { owners } = this.#options;
    const controller = controllerOf(child);
    if (!controller || groupKind(controller) !== groupKind(owners.options)) return [];
    const { name } = controller;
    const owner = owners.peek(qualifiedName({ namespace: child.metadata.namespace, name })) ?? owners.peek(name);
    return owner ? [qualifiedName(owner.metadata)] : [];
  }

  #kindOf(given: KindRef): ChildKind {
    const kind = this.#kinds.get(kindKey(given));
    if (kind) return kind;
    throw new UsageError(
      `reconciler ${this.#options.reconciler} does not own ${kindKey(given)}: add the kind to "owns"`,
    );
  }

  /** Returns `undefined` for an optional kind that is not served. */
  async #locate(given: ChildRef, owner: KubeObject): Promise<ObjectRef | undefined> {
    const { discovery, owners } = this.#options;
    const { optional } = this.#kindOf(given).watch.options;
    if ("metadata" in given)
      throw new UsageError("children.get and children.delete take a reference: pass refOf(object)");
    const resource = await discovery.resolve(given);
    if (!resource && optional) return undefined;
    if (!resource) throw await discovery.notServedError(given);
    const ref = { apiVersion: given.apiVersion, kind: given.kind, name: given.name ?? owner.metadata.name };
    const [home, watched] = [owner.metadata.namespace, owners.options.namespace];
    const namespace = given.namespace || home;
    const refuse = (why: string): Error =>
      new Error(
        `${groupKind(ref)} ${ref.name} cannot be a child of ${owner.kind} ${qualifiedName(owner.metadata)}: ${why}`,
      );
    const instead = "write it with operator.client, and delete it in a finalizer";
    if (!resource.namespaced) {
      if (home) throw refuse(`it is cluster-scoped, so the garbage collector would never delete it; ${instead}`);
      return ref;
    }
    if (!namespace) throw refuse("give it a namespace, since its owner has none");
    if (home && namespace !== home)
      throw refuse(`it is in the namespace ${namespace}, so the garbage collector would delete it at once; ${instead}`);
    if (watched && namespace !== watched) throw refuse(`it is in ${namespace}, and only ${watched} is watched`);
    return { ...ref, namespace };
  }
}
