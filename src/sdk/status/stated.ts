import { AsyncLocalStorage } from "node:async_hooks";
import type { RelatedObject } from "../../api/cluster-operator.ts";
import type { ConditionStatus, NewCondition } from "../../api/conditions.ts";
import { canonicalJson } from "../../api/json.ts";
import { type Operand, type OperandEnvironment, OperandState } from "../operand.ts";
import type { Facts } from "./compose.ts";
import { NamedConditions } from "./named-conditions.ts";
import { PerKey, type Sync, type SyncResult } from "./per-key.ts";
import { isProblem, worstOf } from "./problems.ts";
import type { Timer } from "./timers.ts";
import { isCombined } from "./union.ts";

/**
 * What the operator says of itself. Calls return at once; the newest status is delivered in the background. A call in a
 * sync speaks for that key alone, and a condition is bad while any key says so.
 */
export interface Status {
  /**
   * Sets a named condition. It counts towards the ClusterOperator's condition that its type ends with.
   *
   * @example
   * status.set("DatabaseDegraded", true, { reason: "NoQuorum", message: "1 of 3 members is up" });
   */
  set(type: string, status: boolean | ConditionStatus, detail?: { reason?: string; message?: string }): void;
  /**
   * Withdraws a condition, also one that an earlier version left on the config resource.
   *
   * @example
   * status.remove("LegacyDatabaseDegraded");
   */
  remove(type: string): void;
  /**
   * The related objects that vary. They are published beside the fixed ones.
   *
   * @example
   * status.setRelatedObjects([{ group: "", resource: "secrets", namespace: "web", name: "tls" }]);
   */
  setRelatedObjects(objects: RelatedObject[]): void;
}

/** What the author has stated, and what the SDK states on the author's behalf. */
export class StatedFacts implements Status {
  readonly conditions = new NamedConditions();
  readonly operands: Facts["operands"] = [];
  readonly #sync = new AsyncLocalStorage<Sync>();
  /** `null` stands for a removal. */
  readonly #byKey = new Map<string, PerKey<NewCondition | null>>();
  readonly #related: PerKey<RelatedObject[]>;
  readonly #operands: OperandState[] = [];
  readonly #authored = new Map<string, NewCondition>();
  readonly #automatic = new Map<string, NewCondition>();
  /** Good news that waits for the keys which have not run yet. */
  readonly #held = new Map<string, NewCondition | null>();
  readonly #stored: boolean;
  readonly #onChange: () => void;
  readonly #tried: () => boolean;

  /** With `stored`, named conditions are kept on a config resource. `tried` tells whether every key has run. */
  constructor(stored: boolean, onChange: () => void, tried = () => true) {
    this.#stored = stored;
    this.#onChange = onChange;
    this.#tried = tried;
    this.#related = new PerKey({ objects: (objects) => objects.map((object) => canonicalJson(object)), onChange });
  }

  get related(): RelatedObject[] {
    return this.#related.values().flat();
  }

  get relatedStated(): boolean {
    return this.#related.values().length > 0;
  }

  get workloadTimers(): [string, Timer][] {
    return this.#operands.flatMap(({ timers }) => [...timers]);
  }

  set(type: string, value: boolean | ConditionStatus, { reason, message }: Partial<NewCondition> = {}): void {
    const status = value === true ? "True" : value === false ? "False" : value;
    if (!/^[A-Za-z]\w*$/.test(type))
      throw new Error(`"${type}" cannot be a condition's type: use one word, such as DatabaseAvailable`);
    if (!this.#stored && !isCombined(type))
      throw new Error(
        `condition ${type} would show nowhere: end its type with Available, Progressing, Degraded or Upgradeable`,
      );
    if (!["True", "False", "Unknown"].includes(status))
      throw new Error(`condition ${type} cannot have the status "${status}": use true, false or "Unknown"`);
    this.#state(type, { type, status, reason, message });
  }

  remove(type: string): void {
    this.#state(type, null);
  }

  setRelatedObjects(objects: RelatedObject[]): void {
    this.#related.set(this.#sync.getStore(), structuredClone(objects));
  }

  /** What `work` states, and whatever it starts, belongs to the key of `sync`. */
  during<T>(sync: Sync, work: () => T): T {
    return this.#sync.run(sync, work);
  }

  settle(sync: Sync, result: SyncResult): void {
    const parts = [...this.#byKey.values(), this.#related, ...this.#operands];
    this.during(sync, () => parts.forEach((part) => part.settle(sync, result)));
  }

  /** Call it when every key has run. */
  releaseHeld(): void {
    for (const [type, condition] of this.#held) this.#author(type, condition, false);
  }

  removeAutomatic(type: string): void {
    this.#automatic.delete(type);
    this.conditions.remove(type);
  }

  setAutomatic(condition: NewCondition): void {
    this.#automatic.set(condition.type, condition);
    this.#resolve(condition.type);
  }

  operand(name: string, version: string, earlier: Pick<OperandEnvironment, "wasTrue" | "takeTimer">): Operand {
    if (name === "operator" || this.operands.some((each) => each.name === name))
      throw new Error(`the name "${name}" is already in status.versions: give the operand another`);
    if (!/^[a-z]/i.test(name)) throw new Error(`"${name}" cannot be an operand's name: begin it with a letter`);
    if (!version)
      throw new Error(`operand ${name} has an empty version: pass one, or leave it out to use the operator's`);
    const entry = { name, version, rolledOut: false };
    this.operands.push(entry);
    const setRolledOut = (rolledOut: boolean): void => {
      if (entry.rolledOut !== rolledOut) this.#onChange();
      entry.rolledOut = rolledOut;
    };
    const state = new OperandState(name, {
      ...earlier,
      currentSync: () => this.#sync.getStore(),
      tried: this.#tried,
      setCondition: (condition) => this.#author(condition.type, condition, true),
      setRolledOut,
    });
    this.#operands.push(state);
    return { track: (...workloads) => state.track(workloads), setRolledOut: (done) => state.setRolledOut(done) };
  }

  #state(type: string, condition: NewCondition | null): void {
    const sync = this.#sync.getStore();
    const byKey: PerKey<NewCondition | null> =
      this.#byKey.get(type) ??
      new PerKey({
        problem: (each) => (isProblem(each) ? canonicalJson(each) : undefined),
        // A default from set-up has seen nothing either, and must not reset the inertia of an earlier process.
        onChange: () =>
          this.#author(type, worstOf(byKey.values()), this.#sync.getStore() !== undefined || type.endsWith("Degraded")),
      });
    this.#byKey.set(type, byKey);
    byKey.set(sync, condition);
  }

  /** With `partial`, a key that has not run yet may know worse. */
  #author(type: string, condition: NewCondition | null, partial: boolean): void {
    if (partial && isCombined(type) && !isProblem(condition) && !this.#tried()) {
      this.#held.set(type, condition);
      return;
    }
    this.#held.delete(type);
    if (condition) this.#authored.set(type, condition);
    else this.#authored.delete(type);
    if (!condition && !this.#automatic.has(type) && this.conditions.remove(type)) this.#onChange();
    this.#resolve(type);
  }

  /** Where both speak of one type, a failure that the SDK has seen cannot be talked over. */
  #resolve(type: string): void {
    const automatic = this.#automatic.get(type);
    const condition = automatic?.status === "True" ? automatic : (this.#authored.get(type) ?? automatic);
    if (condition && this.conditions.set(condition, performance.now())) this.#onChange();
  }
}
