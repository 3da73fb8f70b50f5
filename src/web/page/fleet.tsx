import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { counted } from "../../explain/text.ts";
import type { FleetView } from "../view.ts";
import { navigate } from "./address.ts";
import { Card, cardId } from "./card.tsx";
import { Clusters, countsOf, noFilter, stateLabel, summaryText } from "./fleet-clusters.tsx";
import { TopBar } from "./header.tsx";
import { ShowMore } from "./show-more.tsx";

const maxCauses = 5;
const maxNames = 4;

export function Fleet({ view, isStale }: { view: FleetView; isStale: boolean }): VNode {
  return (
    <>
      <Summary view={view} isStale={isStale} />
      <main class="fleet">
        <Causes {...view} />
        <Clusters {...view} />
      </main>
    </>
  );
}

function Summary({ view, isStale }: { view: FleetView; isStale: boolean }): VNode {
  const { clusters, pending, takenAt, listError } = view;
  const counts = countsOf(clusters);
  const words = counts.map(({ state, count }) => `${count} ${stateLabel(state).toLowerCase()}`);
  const worst = counts[0]?.state ?? "Unknown";
  // Healthy is said only once every cluster has been seen.
  const state = isStale ? "Stale" : pending > 0 && worst === "Healthy" ? "Unknown" : worst;
  const label =
    state === "Stale" || state === "Healthy"
      ? state
      : state === worst && words[0]
        ? words[0]
        : pending > 0
          ? "Reading"
          : "Empty";
  const headline = counted(clusters.length + pending, "cluster");
  useLayoutEffect(() => void (document.title = `${label} · ${headline} · Keelson`), [label, headline]);
  return (
    <header class="summary" data-state={state}>
      <TopBar source="Fleet" asOf={isStale ? takenAt : undefined} />
      <div class="bar">
        <h1>{headline}</h1>
        <span class="pill" role="status">
          {label}
        </span>
      </div>
      <p class="muted">{[...words, ...(pending > 0 ? [`${pending} not read yet`] : [])].join(" · ")}</p>
      {listError && (
        <p role="alert">
          <strong>The list of clusters may be out of date: {listError}</strong>
        </p>
      )}
      <div class="shares" aria-hidden="true">
        {counts.map((one) => (
          <i key={one.state} data-state={one.state} style={{ flexGrow: one.count }} />
        ))}
        {pending > 0 && <i style={{ flexGrow: pending }} />}
      </div>
    </header>
  );
}

function Causes({ causes, clusters, pending }: FleetView): VNode {
  const [shown, show] = useState(maxCauses);
  const hrefs = new Map(clusters.map(({ name, href }) => [name, href]));
  const none = pending > 0 ? "None among the clusters that have been read." : "Every cluster is healthy.";
  return (
    <Card
      title="Causes"
      aside={`${counted(causes.length, "cause")}, the worst first`}
      empty={causes.length === 0 && none}
    >
      <ul class="causes">
        {causes.slice(0, shown).map(({ state, summary, clusters: names }) => (
          <li key={`${state} ${summary}`} data-state={state}>
            <span>
              <span class="pill">{stateLabel(state)}</span>
            </span>
            <strong>{summaryText(state, summary)}</strong>
            <span class="muted">{counted(names.length, "cluster")}</span>
            <p>
              {names.slice(0, maxNames).map((name) => (
                <a key={name} href={hrefs.get(name)}>
                  {name}
                </a>
              ))}
              {names.length > maxNames && (
                <button type="button" onClick={() => listClusters(state, summary)}>
                  List all {names.length}
                </button>
              )}
            </p>
          </li>
        ))}
      </ul>
      <ShowMore total={causes.length} shown={shown} show={show} />
    </Card>
  );
}

function listClusters(state: string, cause: string): void {
  navigate({ ...noFilter, state, cause });
  document.getElementById(cardId("Clusters"))?.focus();
}
