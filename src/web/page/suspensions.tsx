import type { VNode } from "preact";
import type { Overview } from "../../explain/overview/overview.ts";
import { exemptionText, repairText, suspensionText } from "../../explain/overview/text.ts";
import { Card } from "./card.tsx";
import { ObjectLink } from "./object-link.tsx";

export function Suspensions({ suspensions, exemptions }: Overview): VNode | null {
  if (suspensions.length + exemptions.length === 0) return null;
  return (
    <Card title="Suspended and exempt">
      <ul>
        {suspensions.map((suspension) => (
          <li key={suspension.component ?? ""} data-state="Waiting">
            <span class="name">{suspension.component ?? "Everything"}</span>
            <span class="state">suspended</span>
            <p class="note">{suspensionText(suspension)}</p>
            {suspension.drift.map((drift) => (
              <p key={drift.object} class="muted note">
                To be repaired: <ObjectLink object={drift.object} />, {repairText(drift)}
              </p>
            ))}
          </li>
        ))}
        {exemptions.map((exemption, index) => (
          <li key={index} data-state="Queued">
            <span class="name">
              <ObjectLink object={exemption.object} />
            </span>
            <span class="state">exempt</span>
            <p class="muted note">{exemptionText(exemption)}</p>
          </li>
        ))}
      </ul>
    </Card>
  );
}
