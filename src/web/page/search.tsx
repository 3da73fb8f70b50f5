import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { groupBy } from "../../api/group-by.ts";
import { qualifiedName } from "../../api/object.ts";
import { type ObjectList, type PlanObject, worstFirst } from "../../explain/objects/object.ts";
import { type Filter, filters, filterValues, isEmptyQuery } from "../../explain/objects/search.ts";
import { counted } from "../../explain/text.ts";
import { type Address, hrefOf, navigate } from "./address.ts";
import { Card } from "./card.tsx";
import { ShowMore } from "./show-more.tsx";

const pageSize = 20;
const noQuery = Object.fromEntries(["search", ...filters].map((name) => [name, ""]));
const labels = { kind: "Kind", component: "Component", level: "Run level", namespace: "Namespace" };

type Props = { list: ObjectList; found: PlanObject[]; address: Address };

export function Search({ list: { objects, notice }, found, address }: Props): VNode {
  const isSearching = !isEmptyQuery(address);
  const count = `${isSearching ? `${found.length} of ` : ""}${counted(objects.length, "object")}`;
  return (
    <Card title="Objects" aside={<span aria-live="polite">{count}</span>} empty={objects.length === 0 && notice}>
      {notice && <p class="muted">{notice}</p>}
      <div class="search" role="search">
        <SearchBox fields="kind, namespace, name or file" address={address} />
        {filters.map(
          (filter) =>
            filter !== "state" && <Choice key={filter} {...{ filter, objects, address }} label={labels[filter]} />,
        )}
      </div>
      <div class="chips" role="group" aria-label="State">
        {groupBy(worstFirst(objects), ({ state }) => state).map(([{ state }, ...others]) => (
          <button
            key={state}
            type="button"
            aria-pressed={address.state === state}
            onClick={() => navigate({ state: address.state === state ? "" : state })}
          >
            <i class="square" data-state={state} aria-hidden="true" /> {state} <b>{others.length + 1}</b>
          </button>
        ))}
        {isSearching && (
          <button type="button" onClick={() => navigate(noQuery)}>
            Clear
          </button>
        )}
      </div>
      {isSearching && <Results key={hrefOf({ ...address, object: "" })} found={found} address={address} />}
    </Card>
  );
}

export function SearchBox({ fields, address }: { fields: string; address: Address }): VNode {
  return (
    <input
      type="search"
      aria-label={`Search by ${fields}`}
      placeholder={fields.replace(/^./, (first) => first.toUpperCase())}
      autocapitalize="off"
      spellcheck={false}
      value={address.search ?? ""}
      onInput={({ currentTarget }) => navigate({ search: currentTarget.value }, address.search ? "replace" : "push")}
    />
  );
}

function Choice(props: { filter: Filter; label: string; objects: PlanObject[]; address: Address }): VNode {
  const { filter, label, objects, address } = props;
  // A value from the address is offered even if no object has it, so that the filter in force can be seen.
  const values = [...new Set([...objects.map((object) => filterValues[filter](object)), address[filter]])];
  return (
    <label>
      {label}
      <select value={address[filter] ?? ""} onChange={(event) => navigate({ [filter]: event.currentTarget.value })}>
        <option value="">All</option>
        {values
          .flatMap((value) => value || [])
          .toSorted()
          .map((value) => (
            <option key={value} value={value}>
              {value}
            </option>
          ))}
      </select>
    </label>
  );
}

function Results({ found, address }: Omit<Props, "list">): VNode {
  const [shown, show] = useState(pageSize);
  if (found.length === 0) return <p class="results">No object matches{address.state && ` and is ${address.state}`}.</p>;
  return (
    <div class="results">
      <ul aria-label="Results">
        {found.slice(0, shown).map((object) => (
          <li key={`${object.key} ${object.hook}`} data-state={object.state}>
            <a class="name" href={hrefOf({ ...address, object: object.key })}>
              {object.kind} {qualifiedName(object)} {object.hook && `(${object.hook})`}
            </a>
            <span class="state">{object.state.toLowerCase()}</span>
            <p class="muted note">{object.file}</p>
          </li>
        ))}
      </ul>
      <ShowMore total={found.length} shown={shown} show={show} />
    </div>
  );
}
