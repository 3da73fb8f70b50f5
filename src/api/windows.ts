import * as z from "zod";
import { instantOf, isTimeZone, wallClock } from "./time-zones.ts";
import { parseWith } from "./validation.ts";

/** In the order of `Date.getUTCDay`. */
const weekdays = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"] as const;
const minuteMs = 60_000;
const dayMs = 24 * 60 * minuteMs;
const durationPattern = /^(?:(\d{1,3})h)?(?:(\d{1,4})m)?$/;
const timeOfDay = z.string().regex(/^([01]\d|2[0-3]):[0-5]\d$/, "expected a time from 00:00 to 23:59");

/** Holds only what a CRD can enforce, so that one bad window cannot make its resource unreadable: see `windowProblem`. */
export const windowSchema = z.object({
  /** The days on which it opens: all, when absent. */
  days: z.array(z.enum(weekdays)).min(1).max(7).optional(),
  start: timeOfDay,
  /** By the clock on the wall, and on the next day unless it is after `start`. */
  end: timeOfDay.optional(),
  /** Time elapsed, whatever the clocks do meanwhile. */
  duration: z.string().regex(durationPattern, "expected a duration such as 4h, 90m or 1h30m").optional(),
  timeZone: z.string().max(64),
});

export type MaintenanceWindow = z.infer<typeof windowSchema>;

/** Why a window can never open, if so. */
export function windowProblem({ end, duration, timeZone }: MaintenanceWindow): string | undefined {
  if (!isTimeZone(timeZone)) return `"${timeZone}" is not an IANA time zone, such as Europe/Berlin or UTC`;
  if ((end === undefined) === (duration === undefined)) return "it needs either an end or a duration";
  if (duration !== undefined && (lengthOf(duration) === 0 || lengthOf(duration) > 7 * dayMs))
    return "its duration must be between 1m and 168h";
  return undefined;
}

/** Whether an update may start at `now`. With no windows it always may. */
export function isOpen(windows: readonly MaintenanceWindow[] | undefined, now: number): boolean {
  return nextOpening(windows, now) === now;
}

/** The first time from `now` on at which an update may start; `undefined` when every window has a problem. */
export function nextOpening(windows: readonly MaintenanceWindow[] | undefined, now: number): number | undefined {
  if (!windows?.length) return now;
  const openings = windows.flatMap((window) => (windowProblem(window) ? [] : openingOf(window, now)));
  return openings.length > 0 ? Math.min(...openings) : undefined;
}

function openingOf({ days, start, end, duration = "", timeZone }: MaintenanceWindow, now: number): number[] {
  const today = Math.floor(wallClock(now, timeZone) / dayMs) * dayMs;
  const first = today - (Math.ceil(lengthOf(duration) / dayMs) + 1) * dayMs;
  // Two weeks ahead, since the clocks may jump over the whole of a weekly window.
  for (let day = first; day <= today + 15 * dayMs; day += dayMs) {
    if (days && !days.some((name) => weekdays.indexOf(name) === new Date(day).getUTCDay())) continue;
    const opens = instantOf(day + sinceMidnight(start), timeZone);
    const closes = end
      ? instantOf(day + sinceMidnight(end) + (end > start ? 0 : dayMs), timeZone)
      : opens + lengthOf(duration);
    if (closes > Math.max(opens, now)) return [Math.max(opens, now)];
  }
  return [];
}

function sinceMidnight(time: string): number {
  return (Number(time.slice(0, 2)) * 60 + Number(time.slice(3))) * minuteMs;
}

function lengthOf(duration: string): number {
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
