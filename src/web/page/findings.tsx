import type { ComponentChildren, VNode } from "preact";
import type { Diagnosis, Finding } from "../../explain/diagnosis.ts";
import { age } from "../../explain/time.ts";
import { counted } from "../../explain/text.ts";
import { besidesUnread, unreadText } from "../../explain/unread.ts";
import { Card } from "./card.tsx";
import { ObjectLink } from "./object-link.tsx";

const maxObjects = 6;
const keyOf = ({ cause, objects }: Finding): string => `${cause} ${objects[0]}`;
const objectLine = (object: string, index: number): VNode => (
  <p key={index}>
    <ObjectLink object={object} />
  </p>
);

export function Findings({ diagnosis, warnings }: { diagnosis: Diagnosis; warnings: string[] }): VNode {
  const { findings, summary, takenAt, gaps, unread } = diagnosis;
  const notices = [...new Set([...unread.map(unreadText), ...besidesUnread([...gaps, ...warnings], unread)])];
  return (
    <Card title="Diagnosis" aside={findings.length > 1 && `${counted(findings.length, "finding")}, root cause first`}>
      {findings.every(({ severity }) => severity === "Note") && <p class="muted">{summary}</p>}
      {findings.map((finding, index) => (
        <FindingItem key={keyOf(finding)} finding={finding} takenAt={takenAt} open={index === 0} />
      ))}
      {notices.length > 0 && (
        <details class="remarks" open={gaps.length + unread.length > 0}>
          <summary class="muted">{counted(notices.length, "warning")}</summary>
          {notices.map((notice) => (
            <p key={notice}>{notice}</p>
          ))}
        </details>
      )}
    </Card>
  );
}

export function FindingItem({ finding, takenAt, open }: { finding: Finding; takenAt: string; open: boolean }): VNode {
  return (
    <details class="finding" data-state={finding.severity} open={open}>
      <summary>
        <span class="pill">{finding.severity}</span>
        <strong>{finding.title}</strong>
        <span class="muted">{age(finding.since, takenAt)}</span>
      </summary>
      <Details {...finding} />
    </details>
  );
}

function Details({ objects, file, expected, seen, under, behind, next }: Finding): VNode {
  const evidence = under.map(({ depth, object, text }, index) => (
    <p key={index} class={depth > 0 ? "nested" : ""} style={{ marginLeft: `${Math.max(0, depth - 1) * 16}px` }}>
      <code>{object}</code> {text}
    </p>
  ));
  const steps = next.map((step) => {
    // An indented step is a command as a whole.
    const [, text = step, command] = /^( +|.*?: (?=(?:kubectl|keelson) ))(.*)$/s.exec(step) ?? [];
    return (
      <p key={step}>
        {text}
        {command && <code class="command">{command}</code>}
      </p>
    );
  });
  return (
    <dl>
      <Row label={objects.length > 1 ? "Objects" : "Object"}>
        {objects.slice(0, maxObjects).map(objectLine)}
        {objects.length > maxObjects && (
          <details>
            <summary>{objects.length - maxObjects} more</summary>
            {objects.slice(maxObjects).map(objectLine)}
          </details>
        )}
        <span class="muted">{file}</span>
      </Row>
      <Row label="Expected">{expected}</Row>
      <Row label="Seen">{seen}</Row>
      <Row label="Beneath">{evidence.length > 0 && evidence}</Row>
      <Row label="Holds up">{behind.join("; ")}</Row>
      <Row label="Try">{steps}</Row>
    </dl>
  );
}

export function Row({ label, children }: { label: string; children: ComponentChildren }): VNode | null {
  if (!children) return null;
  return (
    <>
      <dt>{label}</dt>
      <dd>{children}</dd>
    </>
  );
}
