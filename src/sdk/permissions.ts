import { hasCode } from "../kube/errors.ts";
import { errorChain, errorText } from "./error-text.ts";

const denial = /User "([^"]*)" cannot (\w+) resource "([^"]*)" in API group "([^"]*)"(?: in the namespace "([^"]*)")?/;
const indirectDenial =
  /attempting to grant RBAC permissions not currently held|cannot set (?:blockOwnerDeletion|an ownerRef)/;

/** The error's message and causes. When RBAC refused the request, it ends with the rule to add. */
export function explainError(error: unknown): string {
  const message = errorText(error);
  const isDenied = errorChain(error).some((each) => hasCode(each, 403));
  const [, user, verb, resource, group, namespace] = (isDenied && denial.exec(message)) || [];
  if (!verb) return message;
  const verbs = verb === "list" || verb === "watch" ? "list, watch" : verb;
  const role = namespace ? `a Role in ${namespace}` : "a ClusterRole";
  const advice = `add {apiGroups: ["${group}"], resources: [${resource}], verbs: [${verbs}]} to ${role} that is bound to ${user}`;
  return message.includes(advice) ? message : `${message}; ${advice}`;
}

/** Whether the operator lacks a permission, as opposed to a quota or an admission policy refusing one object. */
export function isRbacDenial(error: unknown): boolean {
  return hasCode(error, 403) && (denial.test(error.message) || indirectDenial.test(error.message));
}
