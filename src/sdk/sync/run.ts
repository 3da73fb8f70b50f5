/** One run of one key, as the cause of its writes. */
export type Run = {
  /** The same for every run of this controller and key. */
  id: string;
  /** How many runs lie between this one and the nearest outside change or timer. */
  depth: number;
  /** It is a retry, or the writes of a retry caused it. Its writes cut no backoff short. */
  followsFailure: boolean;
  /** The resourceVersions that it wrote, and that must not run its key again. */
  seen: Set<string>;
  /** Whether any of its writes has triggered a key. */
  triggered: boolean;
  /** For a key that may be in a loop: the objects whose changes triggered keys, with the paths of the changed fields. */
  changes?: Map<string, string[]>;
};

export function newRun(id: string, depth: number, followsFailure: boolean): Run {
  return { id, depth, followsFailure, seen: new Set(), triggered: false };
}
