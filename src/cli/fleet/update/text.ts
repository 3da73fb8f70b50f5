// What `keelson fleet update` prints.
import { timestamp } from "../../../api/conditions.ts";
import { counted, listed } from "../../../explain/text.ts";
import { duration } from "../../../explain/time.ts";
import type { FleetChoice } from "../../../fleet/clusters.ts";
import type { Goal } from "../../../fleet/update/goal.ts";
import { byCluster, type Decision, type Member, type Rules } from "../../../fleet/update/schedule.ts";
import type { Phase } from "../../../fleet/update/standing.ts";
import type { Limits } from "../../../fleet/update/tracker.ts";
import { oneLine, type Print, table } from "../../output.ts";
import { accessTo } from "../access.ts";

export type Outcome = "DryRun" | "Completed" | "CompletedWithFailures" | "Halted";

/** `wave` counts from 1. `updating` says that it has the request, and goes on by itself. */
type Row = {
  name: string;
  wave?: number;
  version?: string;
  state: Phase;
  detail: string;
  until?: string;
  updating?: true;
  sameAs?: string;
  explain?: string;
};

/** What `-o` prints. */
type Report = { format: 1; outcome: Outcome; version?: string; image?: string; clusters: Row[] };

type Facts = {
  outcome: Outcome;
  goal: Goal;
  clusters: (Member & { version?: string })[];
  leftAlone: string[];
  explained?: Map<string, string | undefined>;
};

const maxFailuresShown = 20;

export function reportOf({ outcome, goal, clusters, leftAlone, explained }: Facts): Report {
  const rows = byCluster(clusters).flatMap(([first, ...others]): Row[] => {
    const { name, version, standing, isUpdating } = first;
    const { phase: state, detail, until } = standing;
    const more = {
      until: until === undefined ? undefined : timestamp(until),
      updating: isUpdating || undefined,
      explain: explained?.get(name),
    };
    const same = {
      wave: first.wave + 1,
      version,
      state: "Skipped",
      detail: `it is the same cluster as ${name}`,
    } as const;
    return [
      { name, wave: first.wave + 1, version, state, detail, ...more },
      ...others.map((other) => ({ name: other.name, ...same, sameAs: name })),
    ];
  });
  const outside = leftAlone.map((name): Row => ({ name, state: "Skipped", detail: "it is in no wave" }));
  return { format: 1, outcome, version: goal.to, image: goal.toImage, clusters: [...rows, ...outside] };
}

export function planText(report: Report, { maxConcurrent, maxFailures }: Rules, limits: Limits): string {
  const { soakMs, timeoutMs, maxWaitMs } = limits;
  const tolerated = "count" in maxFailures ? maxFailures.count : `${maxFailures.percent}%`;
  const wait = maxWaitMs === Infinity ? "with no limit" : `at most ${duration(maxWaitMs)}`;
  const rules = [
    `${maxConcurrent} at a time`,
    `at most ${duration(timeoutMs)} each`,
    ...(report.clusters.some(({ state }) => state === "Waiting") ? [`waiting ${wait}`] : []),
    soakMs > 0 ? `a soak of ${duration(soakMs)}` : "no soak",
    tolerated ? `tolerating ${tolerated} failed` : "halting at the first failure",
  ];
  const rows = report.clusters.map(({ wave = "-", name, version = "-", state, detail }) => [
    wave,
    name,
    version,
    state,
    oneLine(detail),
  ]);
  return `Update to ${report.version}: ${rules.join(", ")}\n\n${table(["wave", "cluster", "version", "state", "detail"], rows)}`;
}

/** Prints a line when a wave opens, when a cluster's standing changes, and when only held clusters are left. */
export function progressPrinter(
  clusters: Member[],
  waves: string[],
  print: Print,
): (decision: Decision<Member>) => void {
  const lineOf = ({ name, standing }: Member): string => `${name}: ${standing.phase}: ${standing.detail}`;
  const last = new Map(clusters.map((cluster) => [cluster, lineOf(cluster)]));
  let current: number | undefined;
  let lastAwaited: Member | undefined;
  return ({ wave, isHalted, awaited }) => {
    for (const cluster of clusters) {
      const line = lineOf(cluster);
      if (line !== last.get(cluster)) print(oneLine(line, 500));
      last.set(cluster, line);
    }
    if (wave !== current && !isHalted && wave < waves.length)
      print(`Wave ${wave + 1} of ${waves.length}: ${waves[wave]}`);
    const [first, ...others] = awaited;
    const more = others.length > 0 ? ` and ${others.length} more` : "";
    if (first && first !== lastAwaited)
      print(oneLine(`Waiting for ${first.name}${more}: ${first.standing.detail}`, 500));
    [current, lastAwaited] = [wave, first];
  };
}

/** `failed` has the names of the clusters that count as failures. */
export function endText({ outcome, version, clusters }: Report, failed: string[], choice: FleetChoice): string {
  const inState = (...states: Phase[]): Row[] => clusters.filter(({ state }) => states.includes(state));
  const failures = clusters.filter(({ name }) => failed.includes(name));
  const skipped = inState("Skipped").length;
  const total = `${counted(inState("Completed", "Soaking").length, "cluster")} at ${version}${skipped ? `, ${skipped} skipped` : ""}`;
  const [first] = failures;
  if (!first) return `Done: ${total}`;
  const unasked = inState("Ready", "Waiting", "Blocked").map(({ name }) => name);
  const updating = clusters.filter((row) => row.updating && !failures.includes(row));
  return [
    outcome === "Halted"
      ? `halted at ${oneLine(first.name)}, in wave ${first.wave}, with ${total}`
      : `every wave has ended, with ${total} and ${failures.length} failed`,
    ...failures
      .slice(0, maxFailuresShown)
      .flatMap(({ name, detail, explain }) => [
        `* ${oneLine(`${name}: ${detail}`, 1000)}`,
        ...(explain ? [`  ${oneLine(explain)}`] : []),
        `  See: ${explainCommand(name, choice)}`,
      ]),
    ...(failures.length > maxFailuresShown ? [`and ${failures.length - maxFailuresShown} more`] : []),
    ...updating.map(({ name, detail }) => oneLine(`Still updating: ${name}: ${detail}`)),
    ...(unasked.length > 0 ? [`Not started: ${oneLine(listed(unasked, 10), 1000)}`] : []),
    "No update was stopped, and no request withdrawn. To go on once the cause is removed, run this again.",
  ].join("\n");
}

function explainCommand(name: string, choice: FleetChoice): string {
  const { flags, setup } = accessTo(name, choice);
  return `${setup ? `${setup} && ` : ""}keelson explain ${flags}`;
}
