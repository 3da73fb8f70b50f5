import { messageOf } from "../api/text.ts";
import { hasCode } from "../kube/errors.ts";

const denial = /User "([^"]*)" cannot (\w+) resource "([^"]*)" in API group "([^"]*)"(?: in the namespace "([^"]*)")?/;

/** The error's message. When RBAC refused the request, it ends with the rule to add. */
export function explainError(error: unknown): string {
  const message = messageOf(error);
  const [, user, verb, resource, group, namespace] = (hasCode(error, 403) && denial.exec(message)) || [];
  if (!verb) return message;
  const verbs = verb === "list" || verb === "watch" ? "list, watch" : verb;
  const role = namespace ? `a Role in ${namespace}` : "a ClusterRole";
  return `${message}; add {apiGroups: ["${group}"], resources: [${resource}], verbs: [${verbs}]} to ${role} that is bound to ${user}`;
}
