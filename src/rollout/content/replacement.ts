import { isKubeObject, type KubeObject, type ManagedFieldsEntry } from "../../api/object.ts";
import { type Member, membersOf, plainPath, resolves, setOf } from "../../kube/fields.ts";
import type { Content } from "./content.ts";
import { merge } from "./merge.ts";
import { fieldManager, isEnforced, isOurs, ownMembers } from "./ownership.ts";

/**
 * The whole object to store in place of `live`: the manifest, plus what is delegated to others, with every field of the
 * manifest made ours. It keeps `live`'s `resourceVersion`. The result is what a fresh create would give, which an
 * apply cannot promise.
 */
export function replacementOf(content: Content, live: KubeObject): KubeObject {
  const owned = setOf(ownMembers(live));
  const merged = merge(content.body, live, { owned, path: [], delegation: content.delegation });
  if (!isKubeObject(merged)) throw new Error(`cannot merge ${live.kind} ${live.metadata.name}`);
  return { ...merged, metadata: { ...merged.metadata, managedFields: takeOver(content, live) } };
}

function takeOver(content: Content, live: KubeObject): ManagedFieldsEntry[] {
  const ours: Member[] = [];
  const others = (live.metadata.managedFields ?? []).flatMap((entry) => {
    if (entry.subresource === "status") return [entry];
    const kept: Member[] = [];
    for (const member of membersOf(entry.fieldsV1)) {
      const path = plainPath(member.path);
      const enforced = isEnforced(content, path) || (isOurs(entry) && content.delegation(path) === "pooled");
      if (enforced && resolves(content.body, member.path)) ours.push(member);
      else if (!isOurs(entry) && content.delegation(path) !== "ours") kept.push(member);
    }
    return kept.length > 0 ? [{ ...entry, fieldsV1: setOf(kept) }] : [];
  });
  const { apiVersion } = content.body;
  return [
    { manager: fieldManager, operation: "Apply", apiVersion, fieldsType: "FieldsV1", fieldsV1: setOf(ours) },
    ...others,
  ];
}
