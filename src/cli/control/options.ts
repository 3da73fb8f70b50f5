// The options that say why something is held, and for how long.
import { timestamp } from "../../api/conditions.ts";

export type ExpiryOptions = { for?: number; until?: number };

const maxReasonLength = 1000;

export function reasonOf({ reason = "" }: { reason?: string }): string {
  const text = reason.trim();
  if (!text || text.length > maxReasonLength) throw new Error(`--reason takes 1 to ${maxReasonLength} characters`);
  return text;
}

export function untilOf(options: ExpiryOptions): string | undefined {
  // Times are stored in whole seconds, and nothing may end early.
  const end = options.for === undefined ? options.until : Math.ceil((Date.now() + options.for) / 1000) * 1000;
  if (end !== undefined && end <= Date.now()) throw new Error(`--until ${timestamp(end)} is in the past`);
  return end === undefined ? undefined : timestamp(end);
}
