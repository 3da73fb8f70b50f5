import { copyJson } from "../api/json.ts";
import { type KubeObject, qualifiedName } from "../api/object.ts";
import { explainError } from "./permissions.ts";
import type { Index } from "./watch.ts";

/** The objects of one cache, by the values that the author's function gives for each. */
export class CacheIndex implements Index {
  /** Why the function failed, by key. Such an object is under no value until it changes. */
  readonly failures = new Map<string, string>();
  readonly #valuesOf: (object: KubeObject) => readonly string[];
  readonly #objectsByValue = new Map<string, Map<string, KubeObject>>();
  /** Stored, because a function that reads anything else may answer differently when the object is removed. */
  readonly #valuesByKey = new Map<string, string[]>();

  constructor(valuesOf: (object: KubeObject) => readonly string[]) {
    this.#valuesOf = valuesOf;
  }

  get(value: string): KubeObject[] {
    return copyJson([...(this.#objectsByValue.get(value)?.values() ?? [])]);
  }

  keys(value: string): string[] {
    return [...(this.#objectsByValue.get(value)?.keys() ?? [])];
  }

  remove(key: string): void {
    for (const value of this.#valuesByKey.get(key) ?? []) {
      const objects = this.#objectsByValue.get(value);
      if (objects?.delete(key) && objects.size === 0) this.#objectsByValue.delete(value);
    }
    this.#valuesByKey.delete(key);
    this.failures.delete(key);
  }

  set(object: KubeObject): void {
    const key = qualifiedName(object.metadata);
    this.remove(key);
    try {
      const values: unknown = this.#valuesOf(copyJson(object));
      if (!Array.isArray(values) || !values.every((value) => typeof value === "string"))
        throw new Error("the function must return an array of strings");
      this.#valuesByKey.set(key, [...values]);
      for (const value of values) {
        const objects = this.#objectsByValue.get(value) ?? new Map<string, KubeObject>();
        this.#objectsByValue.set(value, objects.set(key, object));
      }
    } catch (error) {
      this.failures.set(key, explainError(error));
    }
  }
}
