import type { Override } from "../../api/cluster-version.ts";
import { qualifiedName } from "../../api/object.ts";
import type { Exemption, ReleaseStateStatus } from "../../api/release-state.ts";
import type { DriftRecord, ReportedVerdict, RolloutReport } from "../../api/rollout-report.ts";
import { truncate } from "../../api/text.ts";
import { formatWindow, windowProblem } from "../../api/windows.ts";
import { describeProblem } from "../../release/format/release.ts";
import { isOverridden } from "../../release/format/select.ts";
import type { RolloutSnapshot } from "../../rollout/snapshot.ts";
import { exemptionMatches } from "../../desired/settings.ts";
import type { Cluster } from "../../desired/cluster.ts";
import { objectsReport } from "./objects.ts";

const maxVerdicts = 250;
const maxWarnings = 50;
const maxDrift = 50;

/** `status.rollout`. Every list is bounded, whatever the size of the release. */
export function rolloutReport(rollout: RolloutSnapshot, cluster: Cluster): RolloutReport {
  const { version, image } = rollout.desired.selected.release;
  const { done, total, reached, levels, verdicts, states = "" } = rollout.progress;
  const priority = (verdict: ReportedVerdict): number =>
    Number(verdict.holds !== "Nothing" || verdict.state === "Failed");
  const kept = new Set(verdicts.toSorted((a, b) => priority(b) - priority(a)).slice(0, maxVerdicts));
  return {
    version,
    image,
    mode: rollout.desired.mode,
    reversed: rollout.plan.policy.isRollback || undefined,
    done,
    total,
    reached,
    levels,
    verdicts: verdicts.filter((verdict) => kept.has(verdict)),
    omitted: verdicts.length - kept.size,
    paused: rollout.paused,
    warnings: warningsOf(rollout, cluster)
      .slice(0, maxWarnings)
      .map((warning) => truncate(warning, 500)),
    objects: objectsReport(rollout.plan, states, rollout.desired.overrides, cluster.status.rollout?.objects),
  };
}

/** Likely mistakes that block nothing. */
function warningsOf(rollout: RolloutSnapshot, { clusterVersion, spec }: Cluster): string[] {
  const { release } = rollout.desired.selected;
  const [{ overrides = [] }, { windows = [] }] = [clusterVersion.spec, spec];
  const { exemptions } = rollout.desired.settings;
  const { leftovers = [], written } = rollout;
  const unmatched = (what: string, item: Override | Exemption): string =>
    `the ${what} of ${item.kind} ${qualifiedName(item)} in group "${item.group ?? ""}" matches no manifest of ${release.version}`;
  return [
    ...overrides
      .filter((override) => !release.manifests.some(({ ref }) => isOverridden(ref, [{ ...override, unmanaged: true }])))
      .filter((override) => !leftovers.some((ref) => isOverridden(ref, [{ ...override, unmanaged: true }])))
      .map((override) => unmatched("override", override)),
    ...exemptions
      .filter((exemption) => !release.manifests.some(({ ref }) => exemptionMatches(exemption, ref)))
      .filter((exemption) => !written.some((ref) => exemptionMatches(exemption, ref)))
      .map((exemption) => unmatched("exemption", exemption)),
    ...rollout.unknownFields.map(
      ({ ref, field }) => `the exempt field ${field} names nothing in ${ref.kind} ${qualifiedName(ref)}`,
    ),
    ...windows.flatMap((window) => {
      const problem = windowProblem(window);
      return problem ? [`the maintenance window ${formatWindow(window)} never opens: ${problem}`] : [];
    }),
    ...release.warnings.map(describeProblem),
  ];
}

export function withRepair(drift: ReleaseStateStatus["drift"], record: DriftRecord): DriftRecord[] {
  return [record, ...(drift ?? [])].slice(0, maxDrift);
}
