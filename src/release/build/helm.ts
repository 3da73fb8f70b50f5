import type { SourceObject } from "../documents.ts";

function hooksOf({ body }: SourceObject): string[] {
  return body.metadata.annotations?.["helm.sh/hook"]?.split(",").map((hook) => hook.trim()) ?? [];
}

/** `helm template` also prints the hooks for tests, rollbacks and uninstalling, which an install must never run. */
export function isForeignHook(object: SourceObject): boolean {
  const hooks = hooksOf(object);
  return hooks.length > 0 && !hooks.some((hook) => /-(install|upgrade)$/.test(hook));
}

/** `helm template` prints hooks last. This puts them before and after the rest, by weight, as Helm runs them. */
export function inHookOrder(objects: SourceObject[]): SourceObject[] {
  const phase = (object: SourceObject): number => {
    const hooks = hooksOf(object);
    if (hooks.length === 0) return 0;
    return hooks.some((hook) => /^(pre|crd)-(install|upgrade)$/.test(hook)) ? -1 : 1;
  };
  const weight = ({ body }: SourceObject): number => Number(body.metadata.annotations?.["helm.sh/hook-weight"]) || 0;
  return objects.toSorted((a, b) => phase(a) - phase(b) || weight(a) - weight(b));
}
