import type { VNode } from "preact";
import type { Overview } from "../../explain/overview/overview.ts";
import { cardId } from "./card.tsx";
import { hasSuspensionsCard } from "./suspensions.tsx";

function jumpTo(title: string): void {
  const card = document.getElementById(cardId(title));
  // On a phone the bar wraps, so its height is not known beforehand.
  const bar = document.querySelector("nav")?.offsetHeight ?? 0;
  scrollBy(0, (card?.getBoundingClientRect().top ?? bar) - bar);
  card?.focus({ preventScroll: true });
}

/** Buttons and not links, because the address's hash holds the search. */
export function Sections(overview: Overview): VNode {
  const settings = hasSuspensionsCard(overview) ? ["Suspended and exempt"] : [];
  const titles = ["Diagnosis", "Objects", "Plan", "Timeline", ...settings, "Operators", "Drift", "History"];
  return (
    <nav aria-label="Sections">
      {titles.map((title) => (
        <button key={title} type="button" onClick={() => jumpTo(title)}>
          {title}
        </button>
      ))}
    </nav>
  );
}
