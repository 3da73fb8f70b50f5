import type { ClusterVersion, ConditionalUpdate } from "../../api/cluster-version.ts";
import { conditionIs, findCondition } from "../../api/conditions.ts";
import { printable } from "../../api/text.ts";
import { describeRisk } from "../../updates/risks.ts";
import { paint, table } from "../output.ts";

/** The conditions to show, each with the status in which it matters for an update. */
const shownConditions = [
  ["Progressing", "True"],
  ["Failing", "True"],
  ["Invalid", "True"],
  ["ReleaseAccepted", "False"],
  ["Upgradeable", "False"],
  ["RetrievedUpdates", "True"],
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
  const summary = [
    ["Version:", desired?.version ?? "none yet"],
    ["Channel:", `${spec.channel || "none"}${channels}`],
    ...(request && request !== desired?.version && request !== desired?.image ? [["Requested:", request]] : []),
    ...(accepted.length > 0 ? [["Accepted risks:", accepted.join(", ")]] : []),
  ];
  const notes = shownConditions.flatMap(([type, value]) => {
    const condition = findCondition(conditions, type);
    if (condition?.status !== value) return [];
    // It has a message only for a phase-in, a withdrawal or a dead end.
    if (type === "RetrievedUpdates" && value === "True")
      return condition.message ? indented(condition.message, "") : [];
    return `${paint("yellow", `${type}=${value}`)} ${indented(condition.message ?? condition.reason ?? "", "  ")}`;
  });
  const available = (status.availableUpdates ?? []).map(({ version, image }) => [version, image]);
  const risky = (status.conditionalUpdates ?? []).filter((one) => !conditionIs(one.conditions, "Recommended", "True"));
  return [
    table([], summary),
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
  const recommended = findCondition(conditions, "Recommended");
  const lines = risks.map((risk) => {
    const applies = findCondition(risk.conditions, "Applies");
    const label = { True: " (applies)", False: " (does not apply)" }[applies?.status ?? ""];
    const note = applies ? (label ?? ` (cannot tell: ${applies.message})`) : "";
    return `  ${indented(`${risk.name}${note}: ${describeRisk(risk)}`, "    ")}`;
  });
  // Where risks have no conditions of their own, only Recommended says why one could not be evaluated.
  const onlyRecommended = recommended?.status === "Unknown" && !risks.some((risk) => risk.conditions);
  const details = onlyRecommended ? [`  ${indented(recommended.message ?? "", "  ")}`] : lines;
  const judgement =
    recommended?.status === "False" ? `not recommended (${recommended.reason})` : "could not be evaluated";
  return [table([], [[release.version, judgement, release.image]]), ...details].join("\n");
}

function indented(text: string, indent: string): string {
  return printable(text.trim()).replaceAll("\n", `\n${indent}`);
}
