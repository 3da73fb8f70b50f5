// Decides what becomes of an object that has left the release. The rollout and the preview both ask here. It only reads.
import { serviceOf, webhookConfigurationKinds, webhooksOf } from "../../api/admission.ts";
import { stringAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { type KubeObject, objectKey, type ObjectRef, refOf } from "../../api/object.ts";
import type { KubeClient } from "../../kube/client.ts";
import { refusalOf } from "../apply/failures.ts";
import { Cascade } from "../data-loss/cascade.ts";
import { mapParallel } from "../parallel.ts";
import type { Plan } from "../plan/plan.ts";
import { findMarked, isNamedBy } from "./find.ts";
import { bindsKeelson, type LeftoverReason, type PruneRules, reasonByContent, reasonByName } from "./reasons.ts";
import { type Entry, manifestsOf } from "./record.ts";

export type Fate =
  /** `Gone` also if it has lost Keelson's mark. `Current` if the release has it under another key. */
  | { type: "Gone" | "Current" }
  | { type: "Leftover"; reason: LeftoverReason; ref: ObjectRef; live?: KubeObject }
  | { type: "Prune"; live: KubeObject }
  | { type: "Unreadable"; error: unknown };

export type Inspected = { entry: Entry; fate: Fate };

/** Each object is read afresh, but claims and bindings only once. So use a new inspector for each batch. */
export class Inspector {
  readonly #client: KubeClient;
  readonly #rules: () => PruneRules;
  readonly #current: ObjectRef[];
  /** By namespace. */
  readonly #dataOwners = new Map<string | undefined, Promise<Set<string>>>();
  #ownRoles: Promise<(string | undefined)[]> | undefined;

  constructor(client: KubeClient, plan: Plan, rules: () => PruneRules) {
    this.#client = client;
    this.#rules = rules;
    this.#current = manifestsOf(plan).map(({ ref }) => ref);
  }

  /** The fates of `dropped`, in the order of deleting. */
  async inspectAll(dropped: readonly Entry[]): Promise<Inspected[]> {
    const alone = await mapParallel(dropped, undefined, async (entry) => ({ entry, fate: await this.inspect(entry) }));
    const all = await this.#keepingOwners(alone);
    const pruned = new Set(all.flatMap(({ fate }) => (fate.type === "Prune" ? objectKey(refOf(fate.live)) : [])));
    // A webhook that outlived its server would refuse the deletions that remain.
    const losesServer = ({ fate }: Inspected): boolean =>
      fate.type === "Prune" &&
      isKind(fate.live, ...webhookConfigurationKinds) &&
      webhooksOf(fate.live).some((webhook) => [serviceOf(webhook)].some((ref) => ref && pruned.has(objectKey(ref))));
    return [...all.filter(losesServer), ...all.filter((one) => !losesServer(one))];
  }

  async inspect(entry: Entry): Promise<Fate> {
    try {
      const live = await findMarked(this.#client, entry.ref);
      if (!live) return { type: "Gone" };
      if (await isNamedBy(this.#client, live, this.#current)) return { type: "Current" };
      const reason =
        entry.leftover ?? reasonByContent(live, this.#rules()) ?? entry.keep ?? (await this.#reasonByOthers(live));
      return reason ? { type: "Leftover", reason, ref: refOf(live), live } : { type: "Prune", live };
    } catch (thrown) {
      const error = refusalOf(thrown);
      // What stays anyway must not hold up an update by being unreadable.
      const reason = entry.leftover ?? reasonByName(entry.ref, this.#rules()) ?? entry.keep;
      return reason ? { type: "Leftover", reason, ref: entry.ref } : { type: "Unreadable", error };
    }
  }

  /** The garbage collector would delete a leftover along with its owner, so that stays too. */
  async #keepingOwners(inspected: Inspected[]): Promise<Inspected[]> {
    const left = inspected.flatMap(({ fate }) => (fate.type === "Leftover" && fate.live) || []);
    const owners = await new Cascade(this.#client, []).ownersOf(left).catch((error: unknown) => {
      refusalOf(error);
      return new Set(left.flatMap(({ metadata }) => metadata.ownerReferences?.map(({ uid }) => uid) ?? []));
    });
    return inspected.map(({ entry, fate }) =>
      fate.type === "Prune" && owners.has(fate.live.metadata.uid ?? "")
        ? { entry, fate: { type: "Leftover", reason: "OwnsData", ref: refOf(fate.live) } }
        : { entry, fate },
    );
  }

  /** The reasons that only other objects show. */
  async #reasonByOthers(live: KubeObject): Promise<LeftoverReason | undefined> {
    const { name, namespace, uid = "" } = live.metadata;
    if (isKind(live, kinds.clusterRole) && (await (this.#ownRoles ??= this.#listOwnRoles())).includes(name))
      return "Keelson";
    const owners = this.#dataOwners.get(namespace) ?? this.#listDataOwners(namespace);
    this.#dataOwners.set(namespace, owners);
    return (await owners).has(uid) ? "OwnsData" : undefined;
  }

  async #listOwnRoles(): Promise<(string | undefined)[]> {
    const { items } = await this.#client.list(kinds.clusterRoleBinding);
    const { namespace } = this.#rules();
    return items.filter((one) => bindsKeelson(one, namespace)).map((one) => stringAt(one, "roleRef", "name"));
  }

  /** Only a cluster-scoped object can own a volume, a namespace, a CRD, or a claim in any namespace. */
  async #listDataOwners(namespace: string | undefined): Promise<Set<string>> {
    const selections = namespace
      ? [{ ...kinds.claim, namespace }]
      : [kinds.claim, kinds.volume, kinds.namespace, kinds.crd];
    const lists = await Promise.all(selections.map((one) => this.#client.list(one, { metadataOnly: true })));
    return new Cascade(this.#client, []).ownersOf(lists.flatMap(({ items }) => items));
  }
}
