import parse from "semver/functions/parse.js";
import type SemVer from "semver/classes/semver.js";

export type Version = SemVer;

/** Strict SemVer: the library alone would accept `v1.2.3` and surrounding spaces. */
export function parseVersion(text: string | undefined): Version | undefined {
  return text !== undefined && /^\d\S*$/.test(text) ? (parse(text) ?? undefined) : undefined;
}

/** `4.18` for `4.18.2`. */
export function minorOf(text: string | undefined): string | undefined {
  return /^\d+\.\d+/.exec(text ?? "")?.[0];
}

/** Orders releases newest first, with versions that are not SemVer at the end. */
export function newestFirst(a: { version: string }, b: { version: string }): number {
  const [first, second] = [parseVersion(a.version), parseVersion(b.version)];
  return first && second ? second.compare(first) || second.compareBuild(first) : Number(!first) - Number(!second);
}

/** Whether `version` is newer than `current`, or another build of it: builds have no order. */
export function mayFollow(version: string, current: string): boolean {
  const [to, from] = [parseVersion(version), parseVersion(current)];
  return to !== undefined && version !== current && (!from || to.compare(from) >= 0);
}
