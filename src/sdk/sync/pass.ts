import { type Problem, Problems } from "./problems.ts";

/** How far a controller's keys have got, which decides when the operator may report its version. */
export class Pass {
  readonly failures = new Problems();
  /** The config resource's revision when the pass began. */
  revision: string | undefined;
  /** Every key is unsynced, but `setAllUnsynced` has yet to list them. */
  areAllUnsynced = false;
  readonly #onChange: () => void;
  /** The keys of the current full pass that have not succeeded yet. Undefined until the controller starts. */
  #pending: Set<string> | undefined;
  /** The pending keys that are not failing. */
  #notRun = new Set<string>();
  /** Keys that are new, or whose objects changed while a watch was stale, each with the changes that await a success. */
  readonly #unsynced = new Map<string, Set<object>>();

  constructor(onChange: () => void) {
    this.#onChange = onChange;
  }

  get hasStarted(): boolean {
    return this.#pending !== undefined;
  }

  get hasSucceeded(): boolean {
    return this.#pending?.size === 0;
  }

  /** Whether every key of the pass has succeeded, failed or passed its deadline. */
  get allKeysRan(): boolean {
    return this.hasStarted && this.#notRun.size === 0;
  }

  get isAnyUnsynced(): boolean {
    return this.areAllUnsynced || this.#unsynced.size > 0;
  }

  /** Begins a full pass, and returns its keys. */
  start(keys: Iterable<string>, revision: string | undefined): Set<string> {
    this.#pending = new Set([...keys, ...this.failures.keys()]);
    this.#notRun = new Set([...this.#pending].filter((key) => !this.failures.has(key)));
    this.revision = revision;
    return this.#pending;
  }

  addUnsynced(key: string, change: object): void {
    this.#unsynced.set(key, (this.#unsynced.get(key) ?? new Set<object>()).add(change));
  }

  setAllUnsynced(keys: Set<string>): void {
    for (const key of keys) this.#unsynced.set(key, new Set([keys]));
    this.areAllUnsynced = false;
    this.#onChange();
  }

  dropUnsynced(key: string, change: object): void {
    const changes = this.#unsynced.get(key);
    if (!changes?.delete(change) || changes.size > 0) return;
    this.#unsynced.delete(key);
    if (this.#unsynced.size === 0) this.#onChange();
  }

  /** Call it when a run begins, and the returned function if that run succeeds. */
  begin(key: string): () => void {
    const [pending, changes] = [this.#pending, [...(this.#unsynced.get(key) ?? [])]];
    return () => {
      const [wasPending, recovered] = [pending?.delete(key), this.failures.delete(key)];
      // A newer pass may have begun during the run.
      if (this.#pending?.has(key)) this.#notRun.add(key);
      else this.#notRun.delete(key);
      for (const change of changes) this.dropUnsynced(key, change);
      if ((wasPending && this.allKeysRan) || recovered) this.#onChange();
    };
  }

  fail(key: string, problem: Problem): void {
    this.failures.set(key, problem);
    this.#notRun.delete(key);
    this.#onChange();
  }
}
