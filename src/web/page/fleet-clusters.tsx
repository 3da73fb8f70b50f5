import type { VNode } from "preact";
import { counted } from "../../explain/text.ts";
import { type FleetRow, fleetStates } from "../../fleet/row.ts";
import type { FleetView, LinkedRow } from "../view.ts";
import { type Address, navigate, useAddress } from "./address.ts";
import { Card } from "./card.tsx";
import { SearchBox } from "./search.tsx";

type State = FleetRow["state"];

export const noFilter = { search: "", state: "", cause: "" };
export const stateLabel = (state: State): string => (state === "NotInstalled" ? "Not installed" : state);

/** The state is shown beside it. */
export const summaryText = (state: State, summary: string): string => summary.replace(new RegExp(`^${state}: `), "");

/** The states that occur, the worst first. */
export function countsOf(rows: FleetRow[]): { state: State; count: number }[] {
  return fleetStates
    .map((state) => ({ state, count: rows.filter((row) => row.state === state).length }))
    .filter(({ count }) => count > 0);
}

function matching({ clusters, causes }: FleetView, { search = "", state, cause }: Address): LinkedRow[] {
  const words = search.toLowerCase().split(/\s+/);
  const ofCause = new Set(causes.flatMap((one) => (one.summary === cause ? one.clusters : [])));
  return clusters.filter((row) => {
    const text = [row.name, row.version, row.target, row.channel, stateLabel(row.state), row.summary]
      .join(" ")
      .toLowerCase();
    return (
      (!state || row.state === state) && (!cause || ofCause.has(row.name)) && words.every((word) => text.includes(word))
    );
  });
}

/** Rows stay in the order of their names, so that none moves from under the pointer when a state changes. */
export function Clusters(view: FleetView): VNode {
  const address = useAddress();
  const found = matching(view, address);
  const isFiltered = Boolean(address.search || address.state || address.cause);
  const count = `${isFiltered ? `${found.length} of ` : ""}${counted(view.clusters.length, "cluster")}`;
  return (
    <Card title="Clusters" aside={<span aria-live="polite">{count}</span>}>
      <div class="search" role="search">
        <SearchBox fields="name, version, channel or summary" address={address} />
      </div>
      <div class="chips" role="group" aria-label="State">
        {countsOf(view.clusters).map(({ state, count: total }) => (
          <button
            key={state}
            type="button"
            aria-pressed={address.state === state}
            onClick={() => navigate({ state: address.state === state ? "" : state, cause: "" })}
          >
            <i class="dot" data-state={state} aria-hidden="true" /> {stateLabel(state)} <b>{total}</b>
          </button>
        ))}
        {isFiltered && (
          <button type="button" onClick={() => navigate(noFilter)}>
            Clear
          </button>
        )}
      </div>
      {address.cause && <p class="results muted">Only those with the cause: {address.cause}</p>}
      {found.length > 0 ? <Table rows={found} /> : isFiltered && <p class="results">No cluster matches.</p>}
    </Card>
  );
}

function Table({ rows }: { rows: LinkedRow[] }): VNode {
  return (
    <table class="clusters">
      <thead>
        <tr>
          {["Cluster", "State", "Version", "Channel", "Summary"].map((title) => (
            <th key={title} scope="col">
              {title}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map(({ name, href, state, version, target, channel, summary, sameAs }) => (
          <tr key={href} data-state={state}>
            <th scope="row">
              <a href={href}>{name}</a>
              {sameAs && <p class="muted note">same as {sameAs}</p>}
            </th>
            <td class="state">
              <i class="dot" aria-hidden="true" /> {stateLabel(state)}
            </td>
            <td>{[version, target && `→ ${target}`].filter(Boolean).join(" ")}</td>
            <td class="muted">{channel}</td>
            <td class={state === "Healthy" ? "muted" : ""}>{summaryText(state, summary)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
