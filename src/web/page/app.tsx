import type { VNode } from "preact";
import { headline, pauseText, progressText, timeText } from "../../explain/overview/text.ts";
import type { View } from "../view.ts";
import { Findings } from "./findings.tsx";
import { Drift, History, Operators } from "./lists.tsx";
import { Plan } from "./plan.tsx";
import { Suspensions } from "./suspensions.tsx";
import { Timelines } from "./timelines.tsx";

export function App({ view, problem }: { view: View | undefined; problem: string | undefined }): VNode {
  return (
    <div class="page">
      {problem && (
        <p class="banner" role="alert">
          {problem}
        </p>
      )}
      {view && <Summary {...view} live={view.live && !problem} />}
      {view && (
        <main>
          <div>
            <Findings diagnosis={view.diagnosis} warnings={view.overview.warnings} />
            <Timelines timelines={view.overview.timelines} />
            <Plan {...view.overview} />
          </div>
          <div>
            <Suspensions {...view.overview} />
            <Operators {...view.overview} />
            <History {...view.overview} />
            <Drift {...view.overview} />
          </div>
        </main>
      )}
    </div>
  );
}

function Summary({ live, overview, diagnosis }: View): VNode {
  const { source, takenAt, progress, pause } = overview;
  const details = [progressText(overview), timeText(overview), pause && pauseText(pause)];
  return (
    <header class="summary" data-state={diagnosis.state}>
      <div class="bar">
        <strong class="brand">Keelson</strong>
        <span class="muted source">{source}</span>
        <span class={live ? "muted live" : "muted"}>{live ? "live" : `as of ${takenAt.replace(/\.\d+/, "")}`}</span>
      </div>
      <div class="bar">
        <h1>{headline(overview)}</h1>
        <span class="pill" role="status">
          {diagnosis.state}
        </span>
      </div>
      <p class="muted">{details.filter(Boolean).join(" · ")}</p>
      {progress && <progress value={progress.done} max={progress.total} aria-label="Objects done" />}
    </header>
  );
}
