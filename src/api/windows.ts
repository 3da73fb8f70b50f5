import type { Temporal } from "temporal-polyfill";
import type * as z from "zod";
import { library } from "./libraries.ts";
import { parseWith } from "./validation.ts";
import { durationPattern, weekdays, windowSchema } from "./window-schema.ts";

const minuteMs = 60_000;
const dayMs = 24 * 60 * minuteMs;
/** By lower-case name. Each `Intl.DateTimeFormat` holds native memory until it is collected, so few are made. */
const ianaNames = new Map<string, string>();

export type MaintenanceWindow = z.infer<typeof windowSchema>;

/** Why the window can never open; undefined if it is valid. */
export function windowProblem({ end, duration, timeZone }: MaintenanceWindow): string | undefined {
  if (!/^[a-z]/i.test(timeZone) || !ianaName(timeZone))
    return `"${timeZone}" is not an IANA time zone, such as Europe/Berlin or UTC`;
  if ((end === undefined) === (duration === undefined)) return "it needs either an end or a duration";
  if (duration !== undefined && (durationMs(duration) === 0 || durationMs(duration) > 7 * dayMs))
    return "its duration must be between 1m and 168h";
  return undefined;
}

/** The first time from `now` on at which an update may start: `now` with no windows, undefined if all are invalid. */
export function nextOpening(windows: readonly MaintenanceWindow[] | undefined, now: number): number | undefined {
  if (!windows?.length) return now;
  const openings = windows.flatMap((window) => (windowProblem(window) ? [] : openingOf(window, now)));
  return openings.length > 0 ? Math.min(...openings) : undefined;
}

/** The first time from `now` on at which one window is open; empty if there is none. */
function openingOf(window: MaintenanceWindow, now: number): number[] {
  const { days, start, end, duration = "" } = window;
  const timeZone = ianaName(window.timeZone) ?? "UTC";
  const { Instant } = library("temporal").Temporal;
  const today = Instant.fromEpochMilliseconds(Math.floor(now)).toZonedDateTimeISO(timeZone).toPlainDate();
  // Look two weeks ahead, because daylight saving can skip the whole of a weekly window.
  for (let offset = -Math.ceil(durationMs(duration) / dayMs) - 1; offset <= 15; offset++) {
    const day = today.add({ days: offset });
    if (days && !days.some((name) => name === weekdays[day.dayOfWeek % 7])) continue;
    const opens = instantOf(day, start, timeZone);
    const closes = end
      ? instantOf(day.add({ days: end > start ? 0 : 1 }), end, timeZone)
      : opens + durationMs(duration);
    if (closes > Math.max(opens, now)) return [Math.max(opens, now)];
  }
  return [];
}

/** A local time that occurs twice means the first. One that daylight saving skips means the moment of the change. */
function instantOf(day: Temporal.PlainDate, time: string, timeZone: string): number {
  const local = day.toPlainDateTime(time);
  const earlier = local.toZonedDateTime(timeZone, { disambiguation: "earlier" });
  const isSkipped = !earlier.toPlainDateTime().equals(local);
  return ((isSkipped && earlier.getTimeZoneTransition("next")) || earlier).epochMilliseconds;
}

/** The zone's IANA name, or undefined. Stored windows may use names such as JST, which `Intl` knows and Temporal does not. */
function ianaName(timeZone: string): string | undefined {
  const key = timeZone.toLowerCase();
  try {
    if (!ianaNames.has(key)) ianaNames.set(key, new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone);
    return ianaNames.get(key);
  } catch {
    return undefined;
  }
}

function durationMs(duration: string): number {
  const [, hours = 0, minutes = 0] = durationPattern.exec(duration) ?? [];
  return (Number(hours) * 60 + Number(minutes)) * minuteMs;
}

/**
 * Reads `[DAYS] START-END|START+DURATION [ZONE]`. The zone is UTC unless it is given.
 *
 * @example
 * parseWindow("Mon-Fri 22:00-02:00 Europe/Berlin");
 * parseWindow("Sat,Sun 01:30+4h");
 */
export function parseWindow(text: string): MaintenanceWindow {
  const what = `the window "${text}"`;
  const parts = /^(?:([a-z,-]+)\s+)?(\d\d?:\d\d)(?:-(\d\d?:\d\d)|\+(\S+))(?:\s+(\S+))?$/i.exec(text.trim());
  if (!parts)
    throw new Error(`${what} is not of the form "Mon-Fri 22:00-02:00 Europe/Berlin" or "Sat,Sun 01:30+4h UTC"`);
  const [, days, start, end, duration, timeZone = "UTC"] = parts;
  const fields = {
    ...(days && { days: [...new Set(days.split(",").flatMap((range) => daysIn(range, what)))] }),
    start: start?.padStart(5, "0"),
    ...(end ? { end: end === "24:00" ? "00:00" : end.padStart(5, "0") } : { duration }),
    timeZone,
  };
  const window = parseWith(windowSchema, fields, what);
  const problem = windowProblem(window);
  if (problem) throw new Error(`${what} is not valid: ${problem}`);
  return window;
}

function daysIn(range: string, what: string): string[] {
  const ends = range.split("-").map((name) => weekdays.findIndex((day) => day.toLowerCase() === name.toLowerCase()));
  const [from = -1, to = from] = ends;
  if (ends.includes(-1) || ends.length > 2)
    throw new Error(`${what} is not valid: "${range}" is not a day such as Sat, or a range such as Mon-Fri`);
  return [...weekdays, ...weekdays].slice(from, to + (to < from ? 8 : 1));
}

/** The form that `parseWindow` reads. */
export function formatWindow({ days, start, end, duration, timeZone }: MaintenanceWindow): string {
  return [days?.join(","), end ? `${start}-${end}` : `${start}+${duration ?? ""}`, timeZone].filter(Boolean).join(" ");
}
