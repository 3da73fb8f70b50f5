import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { kinds } from "../../api/kinds.ts";
import type { Overview } from "../../explain/overview/overview.ts";
import type { Timeline } from "../../explain/overview/timeline.ts";
import { duration } from "../../explain/time.ts";
import { cannotRead } from "../../explain/unread.ts";
import { Card } from "./card.tsx";

const kindText: Record<Timeline["kind"], string> = {
  Install: "Install of",
  Update: "Update to",
  Rollback: "Rollback to",
  Values: "New values for",
};
const heldText: Record<Timeline["held"][number]["by"], string> = { Pause: "Paused", Suspension: "Suspended" };

const nameOf = ({ kind, version, abandoned }: Timeline): string =>
  `${kindText[kind]} ${version}${abandoned ? " (abandoned)" : ""}`;
const idOf = ({ version, startedTime }: Timeline): string => `${version} ${startedTime}`;
/** A key without its API group. */
const shortKey = (key = ""): string => key.replace(/^(\w+)\.\S+/, "$1");

export function Timelines({ timelines, unread }: Overview): VNode {
  const [chosen, choose] = useState("");
  const shown = timelines.find((timeline) => idOf(timeline) === chosen) ?? timelines[0];
  const labelOf = (timeline: Timeline): string => {
    const isShared = timelines.some((other) => other !== timeline && nameOf(other) === nameOf(timeline));
    return nameOf(timeline) + (isShared && timeline.startedTime ? `, ${timeline.startedTime}` : "");
  };
  const picker = shown && (
    <select aria-label="Install or update" value={idOf(shown)} onChange={(event) => choose(event.currentTarget.value)}>
      {timelines.map((timeline) => (
        <option key={idOf(timeline)} value={idOf(timeline)}>
          {labelOf(timeline)}
        </option>
      ))}
    </select>
  );
  const empty = cannotRead(unread, kinds.releaseState) ?? "Keelson has timed no install or update of this cluster.";
  return (
    <Card title="Timeline" aside={picker} empty={!shown && empty}>
      {shown && <Chart {...shown} />}
      {shown && (
        <p class="muted legend">
          {nameOf(shown)}
          {shown.startedTime && `, started ${shown.startedTime}`}.
        </p>
      )}
    </Card>
  );
}

function shareText({ runLevel = "–", working, waitedFor }: Timeline["spans"][number], total: number): string {
  const wait = waitedFor ? `, with the longest wait for ${shortKey(waitedFor)}` : "";
  return ` Run level ${runLevel} has ${Math.round((100 * working) / total)}% of it${wait}.`;
}

function Chart({ spans, held, milliseconds, heldMilliseconds, abandoned }: Timeline): VNode {
  const percent = (part: number): string => `${(100 * part) / (milliseconds || 1)}%`;
  const total = milliseconds - heldMilliseconds;
  const [longest] = spans.filter(({ critical }) => critical).toSorted((a, b) => b.working - a.working);
  const rows = [
    ...held.map((hold) => ({ ...hold, name: "", took: hold.end - hold.start, type: "held", note: heldText[hold.by] })),
    ...spans.map((span) => ({
      ...span,
      name: span.runLevel ?? "–",
      took: span.working,
      type: span.critical ? "critical" : "other",
      note: [shortKey(span.waitedFor), abandoned && !span.finished && "never finished"].filter(Boolean).join(", "),
    })),
  ].toSorted((a, b) => a.start - b.start);
  return (
    <>
      <div class="chart">
        {rows.map(({ name, start, end, took, finished, type, note }, index) => (
          <div class="span" key={index} data-type={type} data-finished={finished}>
            <code>{name}</code>
            <div class="track">
              <i style={{ left: percent(start), width: percent(end - start) }} />
            </div>
            <span class="took">{duration(took)}</span>
            <span class="muted">{note}</span>
          </div>
        ))}
      </div>
      <p class="muted legend" data-type="critical">
        <i /> Critical path, {duration(total)}.{longest && total > 0 && shareText(longest, total)}
      </p>
      {held.length > 0 && (
        <p class="muted legend" data-type="held">
          <i /> Paused or suspended for {duration(heldMilliseconds)} more, which the other times leave out.
        </p>
      )}
    </>
  );
}
