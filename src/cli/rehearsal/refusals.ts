import { oneLine } from "../output.ts";
import type { Manifest } from "../../release/format/release.ts";
import type { Remark } from "./findings.ts";

/** Refusals that come from how the sandbox is set up, and that a real cluster need not share. */
const sandboxLimits: [RegExp, string][] = [
  [
    /(?:provided IP \S+ is not in the valid range|provided network does not match)/,
    "the sandbox has its own range of Service addresses",
  ],
  [/not configured on this cluster/, "the sandbox has only IPv4"],
];

/** `cause` is what the server, or the operator, said of a write that failed. */
export function refusal(manifest: Manifest, cause: string): Remark {
  const { key } = manifest;
  const unknown = Array.from(cause.matchAll(/unknown field \\?"(.*?)\\?"/g), ([, field]) => field);
  if (unknown.length > 0) {
    const message = `${key} has ${unknown.length > 1 ? "fields" : "a field"} that the server does not know: ${unknown.join(", ")}`;
    return { reason: "UnknownField", manifest, message };
  }
  const [, limit] = sandboxLimits.find(([pattern]) => pattern.test(cause)) ?? [];
  if (limit) return { reason: "NotChecked", manifest, message: `${key} was not written, because ${limit}` };
  return { reason: "Refused", manifest, message: `${key} is refused: ${oneLine(cause, 1000)}` };
}
