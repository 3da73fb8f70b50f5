/** A length of time in its two largest units: `30ms`, `0.4s`, `12s`, `3m20s`, `2h5m`, `4d1h`. */
export function duration(milliseconds: number): string {
  const exact = Math.max(0, milliseconds) / 1000;
  if (exact > 0 && exact < 0.1) return `${Math.round(milliseconds)}ms`;
  if (exact < 9.95) return `${Number(exact.toFixed(1))}s`;
  const seconds = Math.round(exact);
  const parts = [
    [Math.floor(seconds / 86_400), "d"],
    [Math.floor(seconds / 3600) % 24, "h"],
    [Math.floor(seconds / 60) % 60, "m"],
    [seconds % 60, "s"],
  ] as const;
  const first = parts.findIndex(([amount]) => amount > 0);
  return parts
    .slice(first, first + 2)
    .map(([amount, unit]) => (amount > 0 ? `${amount}${unit}` : ""))
    .join("");
}

/** Milliseconds since the epoch; `undefined` if `text` is not a time. */
export function timeOf(text: string | null | undefined): number | undefined {
  const time = Date.parse(text ?? "");
  return Number.isNaN(time) ? undefined : time;
}

/** How long before `now` a time was, in whole seconds. Empty if `text` is not a time. */
export function age(text: string | null | undefined, now: string | number): string {
  const time = timeOf(text);
  return time === undefined ? "" : duration(Math.floor((new Date(now).getTime() - time) / 1000) * 1000);
}

export const minutes = (count: number): number => count * 60_000;

/** Trouble that is shorter than this is usual while pods and nodes restart. */
export const blipMs = minutes(5);

/** The milliseconds from `text` to `now`; `undefined` if `text` is not a time. */
export function elapsed(text: string | null | undefined, now: number): number | undefined {
  const time = timeOf(text);
  return time === undefined ? undefined : now - time;
}

/** Orders times from the oldest on. Text that is not a time comes last. */
export function byTime(a: string | undefined, b: string | undefined): number {
  return (timeOf(a) ?? Number.MAX_VALUE) - (timeOf(b) ?? Number.MAX_VALUE);
}

export const oldest = (times: (string | undefined)[]): string | undefined => times.toSorted(byTime)[0] || undefined;
