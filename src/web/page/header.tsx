import type { VNode } from "preact";
import { printable } from "../../api/text.ts";
import { clusterName } from "./address.ts";

export const shownName = clusterName && printable(clusterName);

/** On the page of one cluster of a fleet: its name, and the way back. */
export function Breadcrumb(): VNode | null {
  if (!shownName) return null;
  return (
    <span class="breadcrumb">
      <a href="./">All clusters</a> <span class="muted">/</span> <strong>{shownName}</strong>
    </span>
  );
}

/** Without `asOf`, the page is live. */
export function TopBar({ source, asOf }: { source: string; asOf: string | undefined }): VNode {
  return (
    <div class="bar">
      <strong class="brand">Keelson</strong>
      <Breadcrumb />
      <span class="muted source">{source}</span>
      <span class={asOf ? "muted" : "muted live"}>{asOf ? `as of ${asOf.replace(/\.\d+/, "")}` : "live"}</span>
    </div>
  );
}
