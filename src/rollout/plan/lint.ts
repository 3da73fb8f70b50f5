import { objectsAt, stringAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { objectKey, type KubeObject } from "../../api/object.ts";
import type { Mode } from "../../api/rollout-report.ts";
import { annotationKeys, capabilitiesOf, featureSets, parseSignedList } from "../../release/format/annotations.ts";
import { containersOf } from "../../release/format/containers.ts";
import { expressionProblems, hasExpressions } from "../../release/format/expressions.ts";
import { hookKeys, hookOf } from "../../release/format/hooks.ts";
import { podNeeds } from "../../release/format/pod-needs.ts";
import type { Policy } from "../../release/format/policy.ts";
import { bodyOf, type Manifest, type Problem, type Release } from "../../release/format/release.ts";
import { namespacedKindCheck } from "../../release/format/scopes.ts";
import { releaseStateCrdKey, selectManifests } from "../../release/format/select.ts";
import { isAwaitable, runsToEnd } from "./hook-order.ts";
import { webhookFaults } from "./lint-webhooks.ts";
import { buildPlan, providersOf, type Step } from "./plan.ts";

export type Finding = Omit<Problem, "harmless"> & { severity: "error" | "warning" };
/** `other` is a second manifest that the message points to. */
type Fault = Finding & { other?: Manifest };

function findingOn({ file, line, key }: Manifest, fault: string, severity: Finding["severity"] = "error"): Finding {
  return { severity, file, line, message: `${key} ${fault}` };
}

/**
 * For each feature set, the manifests that a cluster with every capability would get. If the release does not list each
 * set's feature gates, they are tried all off and all on.
 */
function selectionsOf(release: Release): Manifest[][] {
  const annotations = release.manifests.map((manifest) => manifest.annotations);
  const capabilities = new Set(annotations.flatMap(capabilitiesOf));
  const named = annotations.flatMap((each) => Object.values(parseSignedList(each[annotationKeys.featureGate])).flat());
  const listed = Object.entries(release.gatesByFeatureSet);
  const features =
    listed.length > 0 ? listed : featureSets.flatMap((name) => [[], named].map((gates) => [name, gates] as const));
  return features.map(([featureSet, gates]) =>
    selectManifests(release, { featureSet, featureGates: new Set(gates), capabilities }),
  );
}

function duplicates(selected: Manifest[]): Fault[] {
  // A Job that was both a hook and an ordinary object would replace itself.
  const identity = ({ key, ref, annotations }: Manifest): string =>
    runsToEnd(ref) && selected.some((other) => other.key === key && !hookOf(other.annotations))
      ? key
      : `${key} ${annotations[hookKeys.phases] ?? ""}`;
  const firsts = new Map(selected.toReversed().map((manifest) => [identity(manifest), manifest]));
  return selected.flatMap((manifest) => {
    const first = firsts.get(identity(manifest)) ?? manifest;
    return first === manifest ? [] : [{ ...findingOn(manifest, "is also defined"), other: first }];
  });
}

/** Finds deadlocks: steps that need an object of a later stage, which in turn waits for them. */
function needsPastBarriers(selected: Manifest[], policy: Policy, mode: Mode): Fault[] {
  const plan = buildPlan(selected, mode, { policy });
  const { steps } = plan;
  if (!plan.policy.byLevel) return [];
  const byKey = new Map(steps.toReversed().map((step) => [step.key, step]));
  const neededBy = ({ manifest, gate }: Step): (Step | undefined)[] => [
    ...providersOf(plan, manifest.ref),
    ...(gate.needsPods ? podNeeds(bodyOf(manifest)).map((ref) => byKey.get(objectKey(ref))) : []),
  ];
  return steps.flatMap((step) =>
    (step.manifest.delete ? [] : neededBy(step)).flatMap((needed) => {
      if (!needed || needed.manifest.delete || needed.chain.stage <= step.chain.stage) return [];
      return [{ ...findingOn(step.manifest, `needs ${needed.key}, which is past a barrier,`), other: needed.manifest }];
    }),
  );
}

function repeatedVariables(manifest: Manifest, body: KubeObject): Finding[] {
  return containersOf(body).flatMap((container) => {
    const names = objectsAt(container, "env").map((variable) => stringAt(variable, "name"));
    const repeated = names.filter((name, index) => names.indexOf(name) < index);
    return repeated.map((name) =>
      findingOn(manifest, `sets ${name} twice in container ${stringAt(container, "name")}`, "warning"),
    );
  });
}

function objectFaults({ manifests, declarations }: Release): Finding[] {
  const objects = manifests.map((manifest) => ({ manifest, body: bodyOf(manifest) }));
  const bodies = objects.map(({ body }) => body);
  const isNamespaced = namespacedKindCheck(bodies);
  return objects.flatMap(({ manifest, body }) => {
    const versions = objectsAt(body, "status", "versions").filter(
      (item) => stringAt(item, "name") && stringAt(item, "version"),
    );
    const lacksVersions = isKind(body, kinds.clusterOperator) && !manifest.delete && versions.length === 0;
    const faults = [
      lacksVersions && "has no status.versions, so it can never be done",
      isNamespaced(body) && !manifest.ref.namespace && "has no namespace",
      hookOf(manifest.annotations) && !manifest.component && "is a hook of no component",
      ...expressionProblems(manifest, declarations !== undefined).map((problem) => `cannot be judged: ${problem}`),
      hasExpressions(manifest) &&
        !isAwaitable(manifest) &&
        "has a readiness expression, but is a hook that is not awaited",
    ];
    return [
      ...faults.flatMap((fault) => (fault ? findingOn(manifest, fault) : [])),
      ...repeatedVariables(manifest, body),
      ...(manifest.key === releaseStateCrdKey
        ? [findingOn(manifest, "is never applied: Keelson installs its own", "warning")]
        : []),
      ...(manifest.delete ? [] : webhookFaults(body, bodies)).map((fault) => findingOn(manifest, fault, "warning")),
    ];
  });
}

/** Finds the faults of a release that loads, sorted by file and line. */
export function lintRelease(release: Release): Finding[] {
  const faults: Fault[] = [
    ...release.warnings.map(({ harmless, ...problem }): Finding => ({
      severity: harmless ? "warning" : "error",
      ...problem,
    })),
    ...objectFaults(release),
    ...selectionsOf(release).flatMap((selected) => [
      ...duplicates(selected),
      ...needsPastBarriers(selected, release.policy, "Updating"),
      ...needsPastBarriers(selected, release.policy, "Installing"),
    ]),
  ];
  // Each feature set may have its own copy of the object that a message points to.
  const distinct = new Map(faults.toReversed().map((fault) => [`${fault.file}:${fault.line} ${fault.message}`, fault]));
  return [...distinct.values()]
    .toReversed()
    .map(({ other, ...finding }) =>
      other ? { ...finding, message: `${finding.message} at ${other.file}:${other.line}` } : finding,
    )
    .toSorted((a, b) => (a.file === b.file ? (a.line ?? 0) - (b.line ?? 0) : a.file < b.file ? -1 : 1));
}
