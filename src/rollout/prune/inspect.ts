// Decides what becomes of an object that has left the release. The rollout and the preview both ask here. It only reads.
import { serviceOf, webhookConfigurationKinds, webhooksOf } from "../../api/admission.ts";
import { indexBy } from "../../api/group-by.ts";
import { stringAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { type KubeObject, objectKey, type ObjectRef, refOf } from "../../api/object.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { Manifest } from "../../release/format/release.ts";
import { refusalOf } from "../apply/failures.ts";
import { Cascade } from "../data-loss/cascade.ts";
import { mapParallel } from "../parallel.ts";
import { manifestsOf, type Plan } from "../plan/plan.ts";
import { findMarked, isNamedBy } from "./find.ts";
import { indexByNamespace, listProtected } from "./owned.ts";
import {
  bindsKeelson,
  type LeftoverReason,
  type PruneRules,
  reasonByAge,
  reasonByContent,
  reasonByName,
} from "./reasons.ts";
import type { Entry } from "./record.ts";

export type Fate =
  /** `Gone` also if it has lost Keelson's mark. `Current` if the release has it under another key. */
  | { type: "Gone" | "Current" }
  | { type: "Leftover"; reason: LeftoverReason; ref: ObjectRef; live?: KubeObject }
  | { type: "Prune"; live: KubeObject }
  | { type: "Unreadable"; error: unknown };

export type Inspected = { entry: Entry; fate: Fate };

/** Each object is read afresh, but bindings and what it may own only once. So use a new inspector for each batch. */
export class Inspector {
  readonly #client: KubeClient;
  readonly #rules: () => PruneRules;
  readonly #manifests: Manifest[];
  readonly #current: ObjectRef[];
  readonly #currentByName: Map<string, ObjectRef[]>;
  #currentByNamespace: Promise<Map<string | undefined, ObjectRef[]>> | undefined;
  readonly #abandonedSince: string | undefined;
  /** By namespace. */
  readonly #dataOwners = new Map<string | undefined, Promise<Set<string>>>();
  #ownRoles: Promise<(string | undefined)[]> | undefined;

  constructor(client: KubeClient, plan: Plan, rules: () => PruneRules) {
    this.#client = client;
    this.#rules = rules;
    this.#manifests = manifestsOf(plan);
    this.#abandonedSince = plan.abandonedSince;
    this.#current = this.#manifests.map(({ ref }) => ref);
    this.#currentByName = indexBy(this.#current, ({ name }) => name);
  }

  /** The fates of `dropped`, in the order of deleting. */
  async inspectAll(dropped: readonly Entry[]): Promise<Inspected[]> {
    const alone = await mapParallel(dropped, undefined, async (entry) => ({ entry, fate: await this.inspect(entry) }));
    const all = await this.#keepingOwners(await this.#keepingHelms(alone));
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
      const sameName = this.#currentByName.get(live.metadata.name) ?? [];
      if (await isNamedBy(this.#client, live, sameName)) return { type: "Current" };
      const reason =
        entry.leftover ??
        reasonByContent(live, this.#rules()) ??
        entry.keep ??
        reasonByAge(live, this.#abandonedSince) ??
        (await this.#reasonByOthers(live));
      return reason ? { type: "Leftover", reason, ref: refOf(live), live } : { type: "Prune", live };
    } catch (thrown) {
      const error = refusalOf(thrown);
      // What stays anyway must not hold up an update by being unreadable.
      const reason = entry.leftover ?? reasonByName(entry.ref, this.#rules()) ?? entry.keep;
      return reason ? { type: "Leftover", reason, ref: entry.ref } : { type: "Unreadable", error };
    }
  }

  async #keepingHelms(inspected: Inspected[]): Promise<Inspected[]> {
    const objects = inspected.flatMap(({ fate }) => (fate.type === "Prune" ? fate.live : []));
    if (objects.length === 0) return inspected;
    const { ownedByHelm } = await import("../helm/owned.ts");
    const owned = await ownedByHelm(this.#client, objects, this.#manifests).catch(refusalOf);
    return inspected.map(({ entry, fate }): Inspected => {
      if (fate.type !== "Prune") return { entry, fate };
      if (owned instanceof Error) return { entry, fate: { type: "Unreadable", error: owned } };
      const { live } = fate;
      return { entry, fate: owned.has(live) ? { type: "Leftover", reason: "Helm", ref: refOf(live), live } : fate };
    });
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

  async #listDataOwners(namespace: string | undefined): Promise<Set<string>> {
    const current = await (this.#currentByNamespace ??= indexByNamespace(this.#client, this.#current));
    const owned = await listProtected(this.#client, namespace, current.get(namespace) ?? [], this.#rules().settings);
    return new Cascade(this.#client, []).ownersOf(owned);
  }
}
