import type { RelatedObject } from "../../api/cluster-operator.ts";
import type { ConditionStatus, NewCondition } from "../../api/conditions.ts";
import { sameJson } from "../../api/json.ts";
import { createOperand, type Operand, type OperandEnvironment } from "../operand.ts";
import type { Facts } from "./compose.ts";
import { NamedConditions } from "./named-conditions.ts";
import { isCombined } from "./union.ts";

/** What the operator says of itself. Calls return at once; the newest status is delivered in the background. */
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
  related: RelatedObject[] | undefined;
  readonly #authored = new Map<string, NewCondition>();
  readonly #automatic = new Map<string, NewCondition>();
  readonly #stored: boolean;
  readonly #onChange: () => void;

  /** With `stored`, named conditions are kept on a config resource. */
  constructor(stored: boolean, onChange: () => void) {
    this.#stored = stored;
    this.#onChange = onChange;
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
    this.#authored.set(type, { type, status, reason, message });
    this.#resolve(type);
  }

  remove(type: string): void {
    this.#authored.delete(type);
    this.conditions.remove(type);
    this.#resolve(type);
    this.#onChange();
  }

  setRelatedObjects(objects: RelatedObject[]): void {
    if (sameJson(objects, this.related)) return;
    this.related = structuredClone(objects);
    this.#onChange();
  }

  setAutomatic(condition: NewCondition): void {
    this.#automatic.set(condition.type, condition);
    this.#resolve(condition.type);
  }

  operand(name: string, version: string, wasTrue: OperandEnvironment["wasTrue"]): Operand {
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
    const setCondition = (condition: NewCondition): void => this.set(condition.type, condition.status, condition);
    return createOperand(name, { setCondition, setRolledOut, wasTrue });
  }

  /** Where both speak of one type, a failure that the SDK has seen cannot be talked over. */
  #resolve(type: string): void {
    const automatic = this.#automatic.get(type);
    const condition = automatic?.status === "True" ? automatic : (this.#authored.get(type) ?? automatic);
    if (condition && this.conditions.set(condition, Date.now())) this.#onChange();
  }
}
