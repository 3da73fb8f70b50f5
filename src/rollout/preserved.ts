import { isJsonObject, type Json, type JsonObject, objectsAt, stringAt, tryParseJson, valueAt } from "../api/json.ts";
import { isKind, kinds } from "../api/kinds.ts";
import type { KindRef, KubeObject } from "../api/object.ts";
import type { PreservedValue } from "../api/release-state.ts";
import { contains } from "../kube/fields.ts";
import type { Content } from "./content/content.ts";
import { fieldUnder, rootField } from "./content/field.ts";
import { ownersOf } from "./content/managers.ts";

/** ReleaseState must stay far below the server's limit for one object. What does not fit is kept in memory alone. */
const maxSavedBytes = 300_000;
const replicas = "spec.replicas";
const conversion = "spec.conversion";

export function hasCaBundles(kind: KindRef): boolean {
  return isKind(kind, kinds.mutatingWebhooks, kinds.validatingWebhooks, kinds.apiService, kinds.crd);
}

/** Whether a CRD is worth reading whole. Its metadata tells. */
export function othersSetConversion(crd: KubeObject): boolean {
  const { Tool = {}, Controller = {} } = ownersOf(crd);
  return [Tool, Controller].some((set) => contains(set, ["f:spec", "f:conversion", "f:webhook"]));
}

/** The maps that may hold a `caBundle`, each by a name of its own. */
function bundleHolders(object: KubeObject): [field: string, holder: JsonObject][] {
  const holders: [string, Json | undefined][] = [
    ["spec", isKind(object, kinds.apiService) ? object["spec"] : undefined],
    [`${conversion}.webhook.clientConfig`, valueAt(object, "spec", "conversion", "webhook", "clientConfig")],
    ...objectsAt(object, "webhooks").map((webhook): [string, Json | undefined] => [
      `webhooks[${stringAt(webhook, "name")}].clientConfig`,
      webhook["clientConfig"],
    ]),
  ];
  return holders.flatMap(([path, holder]) => (isJsonObject(holder) ? [[`${path}.caBundle`, holder]] : []));
}

/**
 * Values of others that an object gets back when it is made again. A CA bundle is often written once, by a hook, and
 * without it a webhook refuses everything. A StatefulSet that came back smaller could lose claims.
 */
export class PreservedValues {
  /** JSON, by the object's key and then by field. */
  readonly #objects = new Map<string, Map<string, string>>();

  constructor(saved: readonly PreservedValue[] = []) {
    for (const { json, fields } of saved)
      for (const { object, field } of fields)
        this.#objects.set(object, (this.#objects.get(object) ?? new Map<string, string>()).set(field, json));
  }

  /** Many objects share one bundle, so each is saved once. */
  get saved(): PreservedValue[] {
    const values = new Map<string, PreservedValue["fields"]>();
    for (const [object, fields] of [...this.#objects].toSorted(([a], [b]) => (a < b ? -1 : 1)))
      for (const [field, json] of fields) values.set(json, [...(values.get(json) ?? []), { object, field }]);
    let bytes = 0;
    return [...values]
      .map(([json, fields]) => ({ json, fields }))
      .toSorted((a, b) => a.json.length - b.json.length)
      .filter((value) => (bytes += JSON.stringify(value).length) <= maxSavedBytes);
  }

  /** `live` is the whole object. */
  noteBundles(key: string, live: KubeObject, manifest: KubeObject): void {
    const stated = new Map(bundleHolders(manifest).map(([field, holder]) => [field, holder["caBundle"]]));
    const values = bundleHolders(live)
      .filter(([field, { caBundle }]) => caBundle && caBundle !== stated.get(field))
      .map(([field, { caBundle }]): [string, Json | undefined] =>
        // A controller that sets the whole conversion leaves the bundle no place in the manifest.
        isKind(live, kinds.crd) && !stated.has(field)
          ? [conversion, valueAt(live, "spec", "conversion")]
          : [field, caBundle],
      );
    this.#objects.set(key, new Map(values.map(([field, value]) => [field, JSON.stringify(value)])));
  }

  noteReplicas(key: string, successor: KubeObject): void {
    const count = valueAt(successor, "spec", "replicas");
    if (count !== undefined) this.#objects.set(key, new Map([[replicas, JSON.stringify(count)]]));
  }

  forget(key: string): void {
    this.#objects.delete(key);
  }

  retain(keys: ReadonlySet<string>): void {
    for (const key of this.#objects.keys()) if (!keys.has(key)) this.forget(key);
  }

  /** The content's body, with those of the values that its manifest leaves to others. */
  restore(key: string, { body, delegation }: Content): KubeObject {
    const fields = this.#objects.get(key);
    if (!fields?.size) return body;
    const restored = structuredClone(body);
    const valueOf = (field: string): Json | undefined => tryParseJson(fields.get(field) ?? "");
    const claimOf = (...path: string[]): string =>
      delegation(path.reduce((parent, segment) => fieldUnder(parent, segment, undefined), rootField(body)));
    for (const [field, holder] of bundleHolders(restored))
      if (!holder["caBundle"] || claimOf("caBundle") === "theirs")
        holder["caBundle"] = valueOf(field) ?? holder["caBundle"];
    const { spec } = restored;
    if (!isJsonObject(spec)) return restored;
    if (!stringAt(spec, "conversion", "strategy")) spec["conversion"] = valueOf(conversion) ?? spec["conversion"];
    if (["replicas", "theirs", "exempt"].includes(claimOf("spec", "replicas")))
      spec["replicas"] = valueOf(replicas) ?? spec["replicas"];
    return restored;
  }
}
