import { AsyncLocalStorage } from "node:async_hooks";
import type { RelatedObject } from "../../api/cluster-operator.ts";
import type { ConditionStatus, NewCondition } from "../../api/conditions.ts";
import { canonicalJson } from "../../api/json.ts";
import type { Operand, Status } from "../operator.ts";
import { NamedConditions } from "./named-conditions.ts";
import { OperandTracker, type PreviousOperands } from "./operand-tracker.ts";
import { PerKey, type Sync, type SyncResult } from "./per-key.ts";
import { isUnionInput, isProblem, worstOf } from "./conditions.ts";

/** Records the status that the author's code and the SDK itself report. */
export class StatusRecorder implements Status {
  readonly conditions = new NamedConditions();
  readonly operands: OperandTracker[] = [];
  readonly #sync = new AsyncLocalStorage<Sync>();
  /** `null` means that the condition was removed. */
  readonly #byKey = new Map<string, PerKey<NewCondition | null>>();
  readonly #related: PerKey<RelatedObject[]>;
  readonly #fromAuthor = new Map<string, NewCondition>();
  readonly #automatic = new Map<string, NewCondition>();
  /** Good conditions and removals, deferred until every key has run. */
  readonly #deferred = new Map<string, NewCondition | null>();
  readonly #hasConfig: boolean;
  readonly #onChange: () => void;
  readonly #allKeysRan: () => boolean;

  /** With `hasConfig`, named conditions are stored on a config resource, so any type is allowed. */
  constructor(hasConfig: boolean, onChange: () => void, allKeysRan = () => true) {
    this.#hasConfig = hasConfig;
    this.#onChange = onChange;
    this.#allKeysRan = allKeysRan;
    this.#related = new PerKey({ objects: (objects) => objects.map((object) => canonicalJson(object)), onChange });
  }

  /** One list for each key that has reported any. */
  get related(): RelatedObject[][] {
    return this.#related.values();
  }

  /** The most keys that report any one part of the status. */
  get size(): number {
    return Math.max(...this.#parts().map(({ size }) => size));
  }

  /** With many keys, their reports are merged in batches. Call this before reading the result. */
  flush(): void {
    for (const part of this.#parts()) part.flush();
  }

  set(type: string, value: boolean | ConditionStatus, { reason, message }: Partial<NewCondition> = {}): void {
    const status = value === true ? "True" : value === false ? "False" : value;
    if (!/^[A-Za-z]\w*$/.test(type))
      throw new Error(`"${type}" cannot be a condition's type: use one word, such as DatabaseAvailable`);
    if (!this.#hasConfig && !isUnionInput(type))
      throw new Error(
        `condition ${type} would show nowhere: end its type with Available, Progressing, Degraded or Upgradeable`,
      );
    if (!["True", "False", "Unknown"].includes(status))
      throw new Error(`condition ${type} cannot have the status "${status}": use true, false or "Unknown"`);
    this.#setForKey(type, { type, status, reason, message });
  }

  remove(type: string): void {
    this.#setForKey(type, null);
  }

  setRelatedObjects(objects: RelatedObject[]): void {
    this.#related.set(this.#sync.getStore(), structuredClone(objects));
  }

  /** Attributes the status calls of `work`, and of anything that it starts, to the key of `sync`. */
  runInSync<T>(sync: Sync, work: () => T): T {
    return this.#sync.run(sync, work);
  }

  endSync(sync: Sync, result: SyncResult): void {
    this.runInSync(sync, () => this.#parts().forEach((part) => part.endSync(sync, result)));
  }

  /** Applies the deferred conditions. Call it once every key has run. */
  applyDeferred(): void {
    if (this.#deferred.size > 0) this.flush();
    for (const [type, condition] of this.#deferred) this.#setFromAuthor(type, condition, false);
  }

  removeAutomatic(type: string): void {
    this.#automatic.delete(type);
    this.conditions.remove(type);
  }

  setAutomatic(condition: NewCondition): void {
    this.#automatic.set(condition.type, condition);
    this.#resolve(condition.type);
  }

  operand(name: string, version: string, previous: PreviousOperands): Operand {
    if (name === "operator" || this.operands.some((each) => each.name === name))
      throw new Error(`the name "${name}" is already in status.versions: give the operand another`);
    if (!/^[a-z]/i.test(name)) throw new Error(`"${name}" cannot be an operand's name: begin it with a letter`);
    if (!version)
      throw new Error(`operand ${name} has an empty version: pass one, or leave it out to use the operator's`);
    const tracker = new OperandTracker(name, version, {
      previous,
      currentSync: () => this.#sync.getStore(),
      allKeysRan: this.#allKeysRan,
      setCondition: (condition) => this.#setFromAuthor(condition.type, condition, true),
      onChange: this.#onChange,
    });
    this.operands.push(tracker);
    return { track: (...workloads) => tracker.track(workloads), setRolledOut: (done) => tracker.setRolledOut(done) };
  }

  #parts(): Pick<PerKey<unknown>, "size" | "flush" | "endSync">[] {
    return [...this.#byKey.values(), this.#related, ...this.operands];
  }

  #setForKey(type: string, condition: NewCondition | null): void {
    const onChange = (): void => {
      // A Degraded default from set-up is deferred too, or it would reset the previous process's inertia.
      const partial = this.#sync.getStore() !== undefined || byKey.size > 1 || type.endsWith("Degraded");
      this.#setFromAuthor(type, worstOf(byKey.values()), partial);
    };
    const problem = (each: NewCondition | null) => (isProblem(each) ? canonicalJson(each) : undefined);
    const byKey = this.#byKey.get(type) ?? new PerKey({ problem, onChange });
    this.#byKey.set(type, byKey);
    byKey.set(this.#sync.getStore(), condition);
  }

  /** `partial` means that a key which has not run yet may still report a problem. */
  #setFromAuthor(type: string, condition: NewCondition | null, partial: boolean): void {
    if (partial && isUnionInput(type) && !isProblem(condition) && !this.#allKeysRan()) {
      this.#deferred.set(type, condition);
      return;
    }
    this.#deferred.delete(type);
    if (condition) this.#fromAuthor.set(type, condition);
    else this.#fromAuthor.delete(type);
    if (!condition && !this.#automatic.has(type) && this.conditions.remove(type)) this.#onChange();
    this.#resolve(type);
  }

  /** The author's value of a type overrides the SDK's, unless the SDK's is True. */
  #resolve(type: string): void {
    const automatic = this.#automatic.get(type);
    const condition = automatic?.status === "True" ? automatic : (this.#fromAuthor.get(type) ?? automatic);
    if (condition && this.conditions.set(condition, performance.now())) this.#onChange();
  }
}
