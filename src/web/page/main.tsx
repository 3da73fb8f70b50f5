import { render } from "preact";
import { maxSilenceMs, startTimer } from "../../api/silence.ts";
import { staleText } from "../../explain/overview/text.ts";
import type { FleetView, View } from "../view.ts";
import { App, Page } from "./app.tsx";
import { Fleet } from "./fleet.tsx";

const refreshMs = 500;
const requestTimeoutMs = 10_000;
const noAnswer = '"keelson dashboard" does not answer. If you have started it again, open the address that it printed';

let view: View | FleetView | undefined;
let failure: string | undefined;
let silenceMs = startTimer();
let alarm: ReturnType<typeof setTimeout> | undefined;

function staleView({ overview, diagnosis, ...rest }: View, stale: string): View {
  const summary = "The present state is unknown.";
  return { ...rest, overview: { ...overview, stale }, diagnosis: { ...diagnosis, state: "Unknown", summary } };
}

function draw(): void {
  const isSilent = view?.live !== false && silenceMs() >= maxSilenceMs;
  const lost = failure ?? (isSilent ? noAnswer : undefined);
  if (view && "clusters" in view) {
    const content = <Fleet view={view} isStale={lost !== undefined} />;
    return render(<Page problem={lost && `Stale since ${view.takenAt}: ${lost}`}>{content}</Page>, document.body);
  }
  const reason = lost ?? view?.overview.stale;
  const shown = view && reason ? staleView(view, reason) : view;
  render(<App view={shown} problem={shown ? staleText(shown.overview) : reason} />, document.body);
}

/** A process that hangs fails no request, so the page keeps its own time. */
function restartAlarm(): void {
  silenceMs = startTimer();
  clearTimeout(alarm);
  alarm = setTimeout(draw, maxSilenceMs + 50);
}

async function refresh(): Promise<void> {
  // This may be the first timer after a sleep.
  if (silenceMs() >= maxSilenceMs) draw();
  try {
    const response = await fetch(`view.json${location.search}`, { signal: AbortSignal.timeout(requestTimeoutMs) });
    const hasView = response.status === 200;
    // oxlint-disable-next-line typescript/no-unsafe-assignment -- the server is of the same build
    if (hasView) view = await response.json();
    failure = hasView ? undefined : await response.text();
    restartAlarm();
  } catch {
    failure = noAnswer;
  }
  if (view?.live !== false) setTimeout(() => void refresh(), refreshMs);
  draw();
}

document.addEventListener("visibilitychange", draw);
restartAlarm();
void refresh();
