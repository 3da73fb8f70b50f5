import type { ConditionStatus, NewCondition } from "../../api/conditions.ts";
import { copyJson, type JsonObject } from "../../api/json.ts";
import { truncate } from "../../api/text.ts";
import { UsageError } from "../usage-error.ts";
import { checkReason } from "./errors.ts";

const maxMessageLength = 2048;
const conditionType = /^(?:[a-z\d](?:[-a-z\d.]{0,251}[a-z\d])?\/)?([A-Za-z](?:[-\w.]{0,61}[A-Za-z\d])?)$/;

export type Detail = { reason?: string; message?: string };

/** What one run says about its object. `undefined` removes a field or a condition. */
export class Report {
  readonly fields: JsonObject = {};
  readonly conditions = new Map<string, Required<NewCondition> | undefined>();

  setStatus(fields: JsonObject): void {
    // A spread of the object's status has these two.
    const { conditions: _conditions, observedGeneration: _generation, ...own } = fields;
    Object.assign(this.fields, copyJson(own));
  }

  setCondition(type: string, value: boolean | ConditionStatus, { reason, message = "" }: Detail = {}): void {
    const status = value === true ? "True" : value === false ? "False" : value;
    const word = conditionType.exec(type)?.[1]?.replaceAll(/\W/g, "");
    if (!word) throw new UsageError(`"${type}" cannot be a condition's type: use one word, such as BackedUp`);
    if (!["True", "False", "Unknown"].includes(status))
      throw new UsageError(`condition ${type} cannot have the status "${status}": use true, false or "Unknown"`);
    reason ||= { True: word, False: `Not${word}`, Unknown: "Unknown" }[status];
    checkReason(reason);
    this.conditions.set(type, { type, status, reason, message: truncate(message, maxMessageLength) });
  }

  removeCondition(type: string): void {
    this.conditions.set(type, undefined);
  }

  /** The condition, if this run has set it to `status`. */
  find(type: string, status: ConditionStatus): Required<NewCondition> | undefined {
    const condition = this.conditions.get(type);
    return condition?.status === status ? condition : undefined;
  }
}
