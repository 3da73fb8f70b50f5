// The exemptions under which a webhook or an admission policy may be left bypassed.
import { policyBindingKind, webhookConfigurationKinds } from "../api/admission.ts";
import { exemptedKind } from "../api/exemptions.ts";
import { unexpired } from "../api/expiry.ts";
import { groupKind, type ObjectRef } from "../api/object.ts";
import type { ReleaseStateSpec } from "../api/release-state.ts";
import { exemptCommand } from "../rollout/remedies.ts";

/** `remove` is the command that ends the exemption of `fields`, and leaves the object's other exemptions. */
export type AdmissionExemption = { object: ObjectRef; fields: string[]; remove: string };

/** An exemption covers everything under its path, so the parents of these fields count too. */
const webhookFields = /^webhooks(?:\[[^\]]*\](?:\.failurePolicy|\.matchConditions(?:\[.*)?)?)?$/;
const bindingFields = /^spec(?:\.validationActions(?:\[.*)?)?$/;

/** The exemptions of a webhook's `failurePolicy` or `matchConditions`, or of a policy binding's `validationActions`. */
export function admissionExemptions({ exemptions }: ReleaseStateSpec, now: number): AdmissionExemption[] {
  return unexpired(exemptions, now).flatMap((exemption) => {
    const kind = [...webhookConfigurationKinds, policyBindingKind].find(
      (one) => groupKind(one) === exemptedKind(exemption),
    );
    const pattern = kind === policyBindingKind ? bindingFields : webhookFields;
    const fields = exemption.fields.filter((field) => pattern.test(field));
    // These kinds are cluster-scoped, so an exemption with a namespace matches nothing.
    if (!kind || exemption.namespace || fields.length === 0) return [];
    const object = { ...kind, name: exemption.name };
    return [{ object, fields, remove: `${exemptCommand(object, fields)} --remove` }];
  });
}

export const bypassText = ({ object }: AdmissionExemption): string => `${object.kind} ${object.name} may be bypassed`;
