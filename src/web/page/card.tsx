import type { ComponentChildren, VNode } from "preact";

type Props = { title: string; aside?: ComponentChildren; empty?: string | false; children: ComponentChildren };

export const cardId = (title: string): string => title.toLowerCase().replaceAll(" ", "-");

/** `empty`, if given, is shown instead of the content and the aside. */
export function Card({ title, aside, empty, children }: Props): VNode {
  return (
    <section class="card" id={cardId(title)} aria-label={title} tabIndex={-1}>
      <header>
        <h2>{title}</h2>
        <span class="muted">{!empty && aside}</span>
      </header>
      {empty ? <p class="muted">{empty}</p> : children}
    </section>
  );
}
