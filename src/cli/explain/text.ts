import { printable } from "../../api/text.ts";
import type { Diagnosis, Finding } from "../../explain/diagnosis.ts";
import { age } from "../../explain/time.ts";
import { listed } from "../../explain/text.ts";
import { besidesUnread, unreadText } from "../../explain/unread.ts";
import { type Colour, oneLine, paint } from "../output.ts";

/** Later findings get only their title, unless they have evidence. */
const maxInFull = 8;
const maxGaps = 10;
const maxTitle = 400;
export const colours: Record<Finding["severity"] | Diagnosis["state"], Colour> = {
  Failing: "red",
  Blocked: "yellow",
  Unknown: "yellow",
  Suspended: "yellow",
  Note: "cyan",
  Progressing: "green",
  Healthy: "green",
};

export function diagnosisText(diagnosis: Diagnosis, fromDump: boolean): string {
  const { state, summary, caveat, findings, unread, takenAt } = diagnosis;
  const inFull = findings.filter(({ under }, index) => index < maxInFull || under.length > 0);
  const titles = findings.filter((finding) => !inFull.includes(finding)).map(title);
  if (titles.length > 0) titles.unshift(paint("dim", `${titles.length} more, which -o yaml shows in full:`));
  const gaps = [
    ...new Set(unread.map(unreadText)),
    ...besidesUnread(diagnosis.gaps, unread).map((gap) => `Not read: ${gap}`),
  ];
  const closing = [
    paint(caveat ? "yellow" : colours[state], oneLine(summary)) +
      (fromDump ? ` (as of ${takenAt.replace(/\.\d+/, "")})` : ""),
    ...gaps.slice(0, maxGaps).map((gap) => paint("yellow", oneLine(gap, 500))),
    ...(gaps.length > maxGaps ? [`and ${gaps.length - maxGaps} more, which -o yaml shows`] : []),
  ];
  const texts = inFull.map((finding) => findingText(finding, takenAt));
  return [...texts, titles.join("\n"), closing.join("\n")].filter(Boolean).join("\n\n");
}

/** The first line of `diagnosisText`, with no colour. */
export function firstLine({ findings: [first], summary }: Diagnosis): string {
  return first ? `${first.severity}: ${oneLine(first.title, maxTitle)}` : oneLine(summary);
}

export function findingText(finding: Finding, now: string): string {
  return [title(finding), ...details(finding, now)].join("\n");
}

function title(finding: Finding): string {
  return `${paint(colours[finding.severity], `${finding.severity}:`)} ${paint("bold", oneLine(finding.title, maxTitle))}`;
}

function details({ objects, file, expected, seen, since, under, behind, next }: Finding, now: string): string[] {
  const rows: [string, (string | undefined)[]][] = [
    [objects.length > 1 ? "Objects" : "Object", [listed(objects, 3) + (file ? ` (${file})` : "")]],
    ["Expected", [expected]],
    ["Seen", seen.split("\n").slice(0, 6)],
    ["Since", [since && `${since} (${age(since, now)})`]],
    ["Beneath", under.map(({ depth, object, text }) => `${"  ".repeat(depth)}${oneLine(`${object} ${text}`, 800)}`)],
    ["Holds up", behind],
    ["Try", next],
  ];
  return rows.flatMap(([label, lines]) =>
    lines
      .flatMap((line) => (line ? printable(line).replaceAll("\n", "\\n") : []))
      .map((line, index) => `  ${paint("dim", (index === 0 ? label : "").padEnd(8))}  ${line}`),
  );
}
