import type { VNode } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { headline, pauseText, progressText, timeText, wayBackLines } from "../../explain/overview/text.ts";
import type { View } from "../view.ts";
import { shownName, TopBar } from "./header.tsx";

/** `object` is the key of the open object. */
type Props = { view: View; isStale: boolean; object: string | undefined };

export function Summary({ view, isStale, object }: Props): VNode {
  const { overview, diagnosis } = view;
  const { source, takenAt, progress, pause } = overview;
  const live = view.live && !isStale;
  const state = isStale ? "Stale" : diagnosis.state;
  const hasCaveat = state === "Healthy" && diagnosis.caveat !== undefined;
  const hasUnwell = diagnosis.findings.some(({ cause }) => cause === "UnawaitedOperator");
  const label = hasCaveat ? (hasUnwell ? "Operator not healthy" : "Healthy, with a caveat") : state;
  // The state comes first, since a narrow tab shows little more.
  const title = [label, shownName, headline(overview), object, "Keelson"].filter(Boolean).join(" · ");
  useLayoutEffect(() => void (document.title = title), [title]);
  const details = [progressText(overview), timeText(overview), pause && pauseText(pause)];
  return (
    <header class="summary" data-state={hasCaveat ? "Waiting" : state}>
      <TopBar source={source} asOf={live ? undefined : takenAt} />
      <div class="bar">
        <h1>{headline(overview)}</h1>
        <span class="pill" role="status">
          {label}
        </span>
      </div>
      <p class="muted">{details.filter(Boolean).join(" · ")}</p>
      {wayBackLines(overview).map((line) => (
        <p key={line}>
          <strong>{line}</strong>
        </p>
      ))}
      {view.setup && (
        <p class="muted">
          Before you run a command from this page: <code class="command">{view.setup}</code>
        </p>
      )}
      {progress && <progress value={progress.done} max={progress.total} aria-label="Objects done" />}
    </header>
  );
}
