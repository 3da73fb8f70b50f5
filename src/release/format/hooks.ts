// Hooks are objects that an install, update or rollback applies once, before or after the rest of their component.
import type { Annotations } from "./annotations.ts";

export const hookKeys = {
  phases: "keelson.dev/hook",
  weight: "keelson.dev/hook-weight",
  deletePolicy: "keelson.dev/hook-delete-policy",
  /** `"true"` on an ordinary object: it comes before its component's hooks, as a chart's `crds/` does. */
  first: "keelson.dev/before-hooks",
} as const;

export const hookPhases = [
  "pre-install",
  "post-install",
  "pre-upgrade",
  "post-upgrade",
  "pre-rollback",
  "post-rollback",
] as const;
export const deletePolicies = ["before-hook-creation", "hook-succeeded", "hook-failed"] as const;

export type HookPhase = (typeof hookPhases)[number];
export type Hook = { phases: HookPhase[]; weight: number; deletePolicies: (typeof deletePolicies)[number][] };

/** Splits a comma-separated list as Helm does. */
export function commaList(text = ""): string[] {
  const words = text.split(",").map((word) => word.trim().toLowerCase());
  return words.filter(Boolean);
}

export const isWeight = (text: string): boolean => /^[+-]?\d+$/.test(text);

export function hookOf(annotations: Annotations): Hook | undefined {
  if (!(hookKeys.phases in annotations)) return undefined;
  const [phases, policies] = [commaList(annotations[hookKeys.phases]), commaList(annotations[hookKeys.deletePolicy])];
  return {
    phases: hookPhases.filter((phase) => phases.includes(phase)),
    weight: Number(annotations[hookKeys.weight] ?? 0),
    deletePolicies: deletePolicies.filter((policy) => policies.includes(policy)),
  };
}

/** The key by which duplicates are found. An object may appear once as an ordinary one, and once per set of hook phases. */
export function definitionKey(key: string, annotations: Annotations | undefined): string {
  const phases = annotations?.[hookKeys.phases] ?? annotations?.["helm.sh/hook"];
  return phases ? `${key} ${phases}` : key;
}

export function hookProblems(annotations: Annotations): string[] {
  const { [hookKeys.phases]: phases, [hookKeys.weight]: weight, [hookKeys.deletePolicy]: policies } = annotations;
  const isAmong = (words: string[], known: readonly string[]): boolean => words.every((word) => known.includes(word));
  const checks: [boolean, string][] = [
    [
      phases !== undefined && !(commaList(phases).length > 0 && isAmong(commaList(phases), hookPhases)),
      `${hookKeys.phases} must list some of ${hookPhases.join(", ")}`,
    ],
    [!isWeight(weight ?? "0"), `${hookKeys.weight} must be a whole number`],
    [!isAmong(commaList(policies), deletePolicies), `${hookKeys.deletePolicy} may list ${deletePolicies.join(", ")}`],
    [phases === undefined && (weight ?? policies) !== undefined, `a weight or delete policy needs ${hookKeys.phases}`],
    [phases !== undefined && "release.openshift.io/delete" in annotations, "a hook cannot be marked for deletion"],
  ];
  return checks.filter(([applies]) => applies).map(([, message]) => message);
}
