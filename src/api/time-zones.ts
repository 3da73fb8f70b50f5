// A wall-clock time is held as the milliseconds at which a clock in UTC would read the same.

const dayMs = 86_400_000;
/** Formats are slow to make. Zone names ignore case, so lower-case keys keep this as small as the list of zones. */
const formats = new Map<string, Intl.DateTimeFormat>();

function formatFor(timeZone: string): Intl.DateTimeFormat {
  const key = timeZone.toLowerCase();
  const format = formats.get(key) ?? new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  formats.set(key, format);
  return format;
}

export function isTimeZone(name: string): boolean {
  try {
    // Node 22 and later also take a bare offset, which Node 20 would then refuse.
    return /^[a-z]/i.test(name) && Boolean(formatFor(name));
  } catch {
    return false;
  }
}

function offsetAt(instant: number, timeZone: string): number {
  const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(formatFor(timeZone).format(instant)) ?? [];
  return (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
}

export function wallClock(instant: number, timeZone: string): number {
  return instant + offsetAt(instant, timeZone);
}

/** The first instant at which clocks read `wall` or later: the earlier of a repeated time, the end of a skipped one. */
export function instantOf(wall: number, timeZone: string): number {
  const candidates = [wall - dayMs, wall + dayMs].map((near) => wall - offsetAt(near, timeZone));
  let [early, late] = [Math.min(...candidates), Math.max(...candidates)];
  if (wallClock(early, timeZone) >= wall) return early;
  while (late - early > 1) {
    const middle = Math.floor((early + late) / 2);
    if (wallClock(middle, timeZone) >= wall) late = middle;
    else early = middle;
  }
  return late;
}
