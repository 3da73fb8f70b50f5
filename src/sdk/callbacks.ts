import { copyJson } from "../api/json.ts";
import type { KubeObject } from "../api/object.ts";

const ownCallbacks = new WeakSet<object>();

/** Marks a filter or `keys` function of the SDK's own, which changes nothing and so gets the cached objects. */
export function withoutCopies<F extends object>(callback: F): F {
  ownCallbacks.add(callback);
  return callback;
}

/** A cached object as `callback` may have it: a copy, unless the callback is the SDK's own. */
export function argumentFor(callback: object, object: KubeObject): KubeObject {
  return ownCallbacks.has(callback) ? object : copyJson(object);
}
