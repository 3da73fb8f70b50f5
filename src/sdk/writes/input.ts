// Checks of what an author passes to the client. The usual types make every field optional.
import type { ObjectRef } from "../../api/object.ts";

/** Throws unless each of the fields is a string that is not empty. */
export function requireFields(call: string, fields: Record<string, unknown>): void {
  const missing = Object.keys(fields).filter((name) => typeof fields[name] !== "string" || fields[name] === "");
  if (missing.length === 0) return;
  const kind = missing.includes("kind") ? "" : ` of ${String(fields["kind"])}`;
  throw new Error(`${call}${kind} was given no ${missing.join(" and no ")}`);
}

export function requireRef(call: string, { apiVersion, kind, name }: Partial<ObjectRef> = {}): void {
  requireFields(call, { apiVersion, kind, name });
}

const renamedField = /["/](?:_(?:from|default|enum|int|continue)|x_kubernetes_\w+)["/]/;

/**
 * Whether a field is named as in the classes of @kubernetes/client-node, such as `_from` for `from`. The server would
 * drop it, and a NetworkPolicy's rule without `from` allows everyone.
 */
export function hasRenamedField(body: unknown): boolean {
  return renamedField.test(JSON.stringify(body));
}
