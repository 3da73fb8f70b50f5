import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { groupKind, qualifiedName } from "../../api/object.ts";
import { shellWord } from "../../api/text.ts";
import { type ObjectDetail, objectDetail, stateMeaning } from "../../explain/objects/detail.ts";
import { exemptionText, suspensionText } from "../../explain/overview/text.ts";
import { age } from "../../explain/time.ts";
import type { View } from "../view.ts";
import { hrefOf, navigate } from "./address.ts";
import { FindingItem, Row } from "./findings.tsx";
import { RepairText } from "./lists.tsx";
import { ObjectLink } from "./object-link.tsx";

const close = (): void => navigate({ object: "" });

function closeOnEscape({ key }: KeyboardEvent): void {
  if (key === "Escape") close();
}

/** It is not modal, so the next square can be opened at once. */
export function ObjectPanel({ view, isStale, object }: { view: View; isStale: boolean; object: string }): VNode {
  const panel = useRef<HTMLDivElement>(null);
  const opener = useRef<Element | null>(null);
  useLayoutEffect(() => {
    if (!panel.current?.contains(document.activeElement)) opener.current = document.activeElement;
    panel.current?.focus();
    panel.current?.scrollTo(0, 0);
  }, [object]);
  useLayoutEffect(() => {
    addEventListener("keydown", closeOnEscape);
    return () => {
      removeEventListener("keydown", closeOnEscape);
      if (opener.current instanceof HTMLElement) opener.current.focus({ preventScroll: true });
    };
  }, []);
  const detail = objectDetail(object, view);
  return (
    <div class="panel" role="dialog" aria-labelledby="object-name" tabIndex={-1} ref={panel}>
      <div class="bar">
        <h2 id="object-name">
          {detail ? (
            <>
              <small>{groupKind(detail)}</small> {qualifiedName(detail)}
            </>
          ) : (
            object
          )}
        </h2>
        <button type="button" onClick={close}>
          Close
        </button>
      </div>
      {isStale && <p class="outdated">Stale: this is what was last known.</p>}
      {!view.overview.running && <p class="outdated">The operator is not running, so this may be out of date.</p>}
      {detail ? (
        <Detail detail={detail} flags={view.flags} />
      ) : (
        <p>{view.list.notice ?? "This object is not in the release."}</p>
      )}
    </div>
  );
}

function Detail({ detail, flags }: { detail: ObjectDetail; flags: string | undefined }): VNode {
  const { key, state, waitsFor, hooks, suspension, exemptions, repairs, findings, takenAt } = detail;
  const link = new URL(hrefOf({ object: key }), location.href);
  return (
    <>
      <p class="verdict" data-state={state}>
        <span class="pill">{state}</span> {stateMeaning(detail)}
      </p>
      <dl>
        <Row label="Waits for">
          {waitsFor && (
            <>
              {waitsFor.text} {waitsFor.object && <ObjectLink object={waitsFor.object} />}
              {waitsFor.since && <span class="muted">(for {age(waitsFor.since, takenAt)})</span>}
            </>
          )}
        </Row>
        <Row label="File">{detail.file && <code>{detail.file}</code>}</Row>
        <Row label="Run level">{detail.runLevel}</Row>
        <Row label="Component">{detail.component}</Row>
        <Row label="Hook">{hooks.map((step) => `${step.hook}: ${step.state.toLowerCase()}`).join("\n")}</Row>
        <Row label="Suspended">{suspension && suspensionText(suspension)}</Row>
        <Row label="Exempt">{exemptions.map(exemptionText).join("\n")}</Row>
        <Row label="Repairs">
          {repairs.length === 0 && <span class="muted">None is on record.</span>}
          {repairs.map((repair, index) => (
            <p key={index}>
              {age(repair.repairedAt, takenAt)} ago: <RepairText {...repair} />
            </p>
          ))}
        </Row>
        <Row label="Command">
          <code class="command">
            {["keelson status", flags, shellWord(`${groupKind(detail)}/${qualifiedName(detail)}`)]
              .filter(Boolean)
              .join(" ")}
          </code>
        </Row>
        <Row label="Link">
          <a href={link.href}>Link to this object</a>
        </Row>
      </dl>
      {findings.map((finding, index) => (
        <FindingItem key={`${key} ${index}`} finding={finding} takenAt={takenAt} open />
      ))}
    </>
  );
}
