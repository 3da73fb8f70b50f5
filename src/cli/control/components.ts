import type { ReleaseStateStatus } from "../../api/release-state.ts";
import { listed } from "../../explain/text.ts";

const maxListed = 100;

/** The installed components, and those that the install or update under way brings. */
export function componentNames({ components = [], rollout }: ReleaseStateStatus): string[] {
  const planned = rollout?.levels.flatMap((level) => level.components ?? []) ?? [];
  return [...new Set([...components, ...planned].flatMap(({ name }) => name || []))].toSorted();
}

export function requireComponent(component: string, status: ReleaseStateStatus): void {
  const names = componentNames(status);
  if (names.includes(component)) return;
  const known = names.length > 0 ? `There are: ${listed(names, maxListed)}` : "None is on record yet";
  throw new Error(`"${component}" is not a component of the release. ${known}`);
}
