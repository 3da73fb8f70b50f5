import type { ClusterVersion, ConditionalUpdate } from "../../api/cluster-version.ts";
import { conditionIs, findCondition } from "../../api/conditions.ts";
import { printable } from "../../api/text.ts";
import { describeRisk } from "../../updates/risks.ts";
import { paint, table } from "../output.ts";

/** The conditions that bear on an update, each with the status in which it is worth telling. */
const notable = [
  ["Progressing", "True"],
  ["Failing", "True"],
  ["Invalid", "True"],
  ["ReleaseAccepted", "False"],
  ["Upgradeable", "False"],
  ["RetrievedUpdates", "False"],
  ["RetrievedUpdates", "Unknown"],
] as const;

/** What `-o` prints. The fields keep ClusterVersion's own names and shapes. */
export function listingData({ spec, status }: ClusterVersion): object {
  return {
    desired: status.desired,
    channel: spec.channel || undefined,
    desiredUpdate: spec.desiredUpdate,
    conditions: status.conditions ?? [],
    availableUpdates: status.availableUpdates ?? [],
    conditionalUpdates: status.conditionalUpdates ?? [],
  };
}

export function listingText({ spec, status }: ClusterVersion): string {
  const { desired, conditions } = status;
  const request = spec.desiredUpdate?.version || spec.desiredUpdate?.image;
  const accepted = spec.desiredUpdate?.acceptRisks?.map(({ name }) => name) ?? [];
  const channels = desired?.channels ? ` (this version is in ${desired.channels.join(", ")})` : "";
  const facts = [
    ["Version:", desired?.version ?? "none yet"],
    ["Channel:", `${spec.channel || "none"}${channels}`],
    ...(request && request !== desired?.version && request !== desired?.image ? [["Requested:", request]] : []),
    ...(accepted.length > 0 ? [["Accepted risks:", accepted.join(", ")]] : []),
  ];
  const notes = notable.flatMap(([type, value]) => {
    const condition = findCondition(conditions, type);
    if (condition?.status !== value) return [];
    return `${paint("yellow", `${type}=${value}`)} ${hanging(condition.message ?? condition.reason ?? "", "  ")}`;
  });
  const available = (status.availableUpdates ?? []).map(({ version, image }) => [version, image]);
  const risky = (status.conditionalUpdates ?? []).filter((one) => !conditionIs(one.conditions, "Recommended", "True"));
  return [
    table([], facts),
    notes.join("\n"),
    available.length > 0
      ? `${paint("bold", "Recommended updates:")}\n${table(["version", "image"], available)}`
      : "No updates are recommended.",
    risky.length > 0 ? [paint("bold", "Updates with risks:"), ...risky.map(describeUpdate)].join("\n") : "",
  ]
    .filter(Boolean)
    .join("\n\n");
}

function describeUpdate({ release, risks, conditions }: ConditionalUpdate): string {
  const verdict = findCondition(conditions, "Recommended");
  const lines = risks.map((risk) => {
    const applies = findCondition(risk.conditions, "Applies");
    const known = { True: " (applies)", False: " (does not apply)" }[applies?.status ?? ""];
    const note = applies ? (known ?? ` (cannot tell: ${applies.message})`) : "";
    return `  ${hanging(`${risk.name}${note}: ${describeRisk(risk)}`, "    ")}`;
  });
  // Where risks have no conditions of their own, only the verdict says why one could not be evaluated.
  const onlyVerdict = verdict?.status === "Unknown" && !risks.some((risk) => risk.conditions);
  const details = onlyVerdict ? [`  ${hanging(verdict.message ?? "", "  ")}`] : lines;
  const judgement = verdict?.status === "False" ? `not recommended (${verdict.reason})` : "could not be evaluated";
  return [table([], [[release.version, judgement, release.image]]), ...details].join("\n");
}

function hanging(text: string, indent: string): string {
  return printable(text.trim()).replaceAll("\n", `\n${indent}`);
}
