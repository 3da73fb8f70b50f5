import { groupKind, qualifiedName } from "./object.ts";
import type { Exemption } from "./release-state.ts";

export const exemptedKind = ({ group = "", kind }: Exemption): string => groupKind({ apiVersion: `${group}/`, kind });
/** The `objectKey` of the exempted object. */
export const exemptedObject = (exemption: Exemption): string =>
  `${exemptedKind(exemption)} ${qualifiedName(exemption)}`;

/** Adds `given`. Its fields and `keep` get its expiry, and the object's other fields keep theirs. */
export function withExemption(exemptions: readonly Exemption[], given: Exemption): Exemption[] {
  const isOwn = (one: Exemption): boolean => exemptedObject(one) === exemptedObject(given);
  const same = [...exemptions, given].filter((one) => isOwn(one) && one.until === given.until);
  const fields = [...new Set(same.flatMap((one) => one.fields))];
  const keep = same.some((one) => one.keep) || undefined;
  const others = exemptions.filter((one) => !same.includes(one));
  return [...others.flatMap((one) => (isOwn(one) ? remainderOf(one, given) : [one])), { ...given, fields, keep }];
}

/** Removes the fields and `keep` of `given`. If it has neither, removes the object's whole exemption. */
export function withoutExemption(exemptions: readonly Exemption[], given: Exemption): Exemption[] {
  const same = exemptions.filter((one) => exemptedObject(one) === exemptedObject(given));
  const unknown = given.fields.find((field) => !same.some(({ fields }) => fields.includes(field)));
  if (same.length === 0 || unknown)
    throw new Error(`${unknown ? `${unknown} of ` : ""}${exemptedObject(given)} is not exempt`);
  return exemptions.flatMap((one) => {
    if (!same.includes(one)) return [one];
    return given.fields.length === 0 && !given.keep ? [] : remainderOf(one, given);
  });
}

function remainderOf(exemption: Exemption, removed: Exemption): Exemption[] {
  const fields = exemption.fields.filter((field) => !removed.fields.includes(field));
  const keep = removed.keep ? undefined : exemption.keep;
  return fields.length > 0 || keep ? [{ ...exemption, fields, keep }] : [];
}
