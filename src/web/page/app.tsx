import type { ComponentChildren, VNode } from "preact";
import { useMemo } from "preact/hooks";
import { searchObjects } from "../../explain/objects/search.ts";
import type { View } from "../view.ts";
import { useAddress } from "./address.ts";
import { Breadcrumb } from "./header.tsx";
import { Findings } from "./findings.tsx";
import { Drift, History, Operators } from "./lists.tsx";
import { Links } from "./object-link.tsx";
import { ObjectPanel } from "./object-panel.tsx";
import { Plan } from "./plan.tsx";
import { Search } from "./search.tsx";
import { Sections } from "./sections.tsx";
import { Summary } from "./summary.tsx";
import { Suspensions } from "./suspensions.tsx";
import { Timelines } from "./timelines.tsx";

/** `problem` says why the content is stale, or missing. */
export function Page({ problem, children }: { problem: string | undefined; children: ComponentChildren }): VNode {
  return (
    <div class="page" data-stale={problem !== undefined}>
      {problem && (
        <p class="banner" role="alert">
          {problem}
        </p>
      )}
      {children}
    </div>
  );
}

export function App({ view, problem }: { view: View | undefined; problem: string | undefined }): VNode {
  return (
    <Page problem={problem}>{view ? <Content view={view} isStale={problem !== undefined} /> : <Breadcrumb />}</Page>
  );
}

function Content({ view, isStale }: { view: View; isStale: boolean }): VNode {
  const { overview, diagnosis, list } = view;
  const address = useAddress();
  const links = useMemo(() => ({ address, keys: new Set(list.objects.map(({ key }) => key)) }), [address, list]);
  const found = searchObjects(list.objects, address);
  return (
    <Links.Provider value={links}>
      <Summary view={view} isStale={isStale} object={address.object} />
      <Sections {...overview} />
      <main>
        <div>
          <Findings diagnosis={diagnosis} warnings={overview.warnings} />
          <Search list={list} found={found} address={address} />
          <Plan overview={overview} list={list} found={found} address={address} />
          <Timelines {...overview} />
        </div>
        <div>
          <Suspensions {...overview} />
          <Operators {...overview} />
          <Drift {...overview} />
          <History {...overview} />
        </div>
      </main>
      {address.object && <ObjectPanel view={view} isStale={isStale} object={address.object} />}
    </Links.Provider>
  );
}
