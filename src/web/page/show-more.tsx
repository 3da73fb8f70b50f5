import type { VNode } from "preact";

type Props = { total: number; shown: number; show: (count: number) => void };

/** For a list that shows only its first items. */
export function ShowMore({ total, shown, show }: Props): VNode | null {
  if (total <= shown) return null;
  return (
    <button type="button" onClick={() => show(shown * 5)}>
      Show more ({total - shown} left)
    </button>
  );
}
