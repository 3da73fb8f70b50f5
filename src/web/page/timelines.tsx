import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { modeText } from "../../explain/modes.ts";
import { duration } from "../../explain/time.ts";
import type { Timeline } from "../../explain/overview/timeline.ts";
import { Card } from "./card.tsx";

const nameOf = ({ mode, version }: Timeline): string => `${modeText[mode].timeline} ${version}`;
/** A key without its API group. */
const shortKey = (key = ""): string => key.replace(/^(\w+)\.\S+/, "$1");

export function Timelines({ timelines }: { timelines: Timeline[] }): VNode {
  const [chosen, choose] = useState("");
  const shown = timelines.find((timeline) => nameOf(timeline) === chosen) ?? timelines[0];
  const picker = shown && (
    <select
      aria-label="Install or update"
      value={nameOf(shown)}
      onChange={(event) => choose(event.currentTarget.value)}
    >
      {[...new Set(timelines.map(nameOf))].map((name) => (
        <option key={name}>{name}</option>
      ))}
    </select>
  );
  return (
    <Card title="Timeline" aside={picker} empty={!shown && "Keelson has timed no install or update of this cluster."}>
      {shown && <Chart {...shown} />}
    </Card>
  );
}

function shareText({ runLevel = "–", start, end, waitedFor }: Timeline["spans"][number], total: number): string {
  const wait = waitedFor ? `, with the longest wait for ${shortKey(waitedFor)}` : "";
  return ` Run level ${runLevel} has ${Math.round((100 * (end - start)) / total)}% of it${wait}.`;
}

function Chart({ spans, milliseconds }: Timeline): VNode {
  const percent = (part: number): string => `${(100 * part) / (milliseconds || 1)}%`;
  const longest = spans.filter(({ critical }) => critical).toSorted((a, b) => b.end - b.start - (a.end - a.start))[0];
  return (
    <>
      <div class="chart">
        {spans.map(({ runLevel = "–", start, end, finished, critical, waitedFor }, index) => (
          <div class="span" key={index} data-critical={critical} data-finished={finished}>
            <code>{runLevel}</code>
            <div class="track">
              <i style={{ left: percent(start), width: percent(end - start) }} />
            </div>
            <span class="took">{duration(end - start)}</span>
            <span class="muted">{shortKey(waitedFor)}</span>
          </div>
        ))}
      </div>
      <p class="muted legend">
        <i /> critical path, {duration(milliseconds)}.{longest && milliseconds > 0 && shareText(longest, milliseconds)}
      </p>
    </>
  );
}
