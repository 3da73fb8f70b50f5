import type { VNode } from "preact";
import { kinds } from "../../api/kinds.ts";
import type { Overview } from "../../explain/overview/overview.ts";
import { exemptionText, repairText, suspensionText } from "../../explain/overview/text.ts";
import { cannotRead, notInDump } from "../../explain/unread.ts";
import { Card } from "./card.tsx";
import { ObjectLink } from "./object-link.tsx";

/** Without the card, there would seem to be none. Another tool's dump is most likely of a cluster that cannot have any. */
export function hasSuspensionsCard({ suspensions, exemptions, unread }: Overview): boolean {
  const isUnknown = unread.some(({ kind, reason }) => kind === kinds.releaseState.kind && reason !== notInDump);
  return isUnknown || suspensions.length + exemptions.length > 0;
}

export function Suspensions(overview: Overview): VNode | null {
  const { suspensions, exemptions, unread } = overview;
  if (!hasSuspensionsCard(overview)) return null;
  return (
    <Card
      title="Suspended and exempt"
      empty={suspensions.length + exemptions.length === 0 && cannotRead(unread, kinds.releaseState)}
    >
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
