// Parsers for the values of options that several commands have.
import { InvalidArgumentError } from "commander";

export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** For an option that is a comma list, and may be repeated. */
export function commaList(text: string, earlier: string[] = []): string[] {
  const entries = text.split(",").map((entry) => entry.trim());
  return [...earlier, ...entries.filter(Boolean)];
}

/** Reads `3d` or `1h30m`. */
export function durationSeconds(text: string): number | undefined {
  const [found, days = 0, hours = 0, minutes = 0, seconds = 0] =
    /^(?:(\d+)d)?(?:(\d+)h)?(?:(\d+)m)?(?:(\d+)s)?$/.exec(text) ?? [];
  return found ? ((Number(days) * 24 + Number(hours)) * 60 + Number(minutes)) * 60 + Number(seconds) : undefined;
}

/** For an option such as `--timeout 1h30m`. */
export function milliseconds(text: string): number {
  const total = durationSeconds(text) ?? 0;
  if (total > 0 && total <= 500 * 3600) return total * 1000;
  throw new InvalidArgumentError("Expected a duration from 1s to 500h, such as 90s or 1h30m.");
}
