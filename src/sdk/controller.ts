import type { KubeObject } from "../api/object.ts";
import type { Logger } from "../kube/log.ts";
import { maxTimerMs } from "../kube/queue.ts";
import type { ManagementState } from "./config.ts";
import type { Watch } from "./watch.ts";

export interface SyncContext {
  /** A logger that adds the controller and the key to each line. */
  log: Logger;
  /** Aborts when the sync reaches its deadline, and when the operator stops. */
  signal: AbortSignal;
  /** Runs this key again after a delay, unless an event runs it sooner. If the sync throws, its backoff applies instead. */
  requeueAfter: (milliseconds: number) => void;
}

/** A watch of related objects, with a function that maps each object to the keys to run. */
export type KeySource = { watch: Watch; keys: (object: KubeObject) => string[] };

/** The same, for a list in which each `keys` function gets the type of its own watch. */
type Watches<Objects extends KubeObject[]> = {
  [I in keyof Objects]: Watch<Objects[I]> | { watch: Watch<Objects[I]>; keys: (object: Objects[I]) => string[] };
};

export interface ControllerOptions<Watched extends KubeObject[] = KubeObject[]> {
  /** In UpperCamelCase. While `sync` fails, the condition `<name>ControllerDegraded` is True. */
  name: string;
  /** The primary objects. Each is a key, `namespace/name` or `name`. Without this, there is one key, `cluster`. */
  for?: Watch;
  /** A change in a plain watch runs every key. A `KeySource` runs the keys of the old and the new object. */
  watches?: Watches<Watched>;
  /** Reconciles one key. If it throws, the key is retried with backoff. */
  sync: (key: string, context: SyncContext) => Promise<void> | void;
  /** How long one `sync` may take. Then its signal aborts, and if it goes on, `/healthz` fails. Five minutes by default. */
  deadlineMs?: number;
  /** How many keys may run at once. One by default. */
  concurrency?: number;
  /** The management states in which this controller runs. Managed and Force by default. */
  runWhen?: ManagementState[];
}

/** What the SDK's own controllers get. */
export interface InternalSyncContext extends SyncContext {
  /** This version of the object, which this sync wrote, does not run this key again. */
  seen: (object: KubeObject) => void;
}

export interface InternalControllerOptions extends Omit<ControllerOptions, "sync"> {
  sync: (key: string, context: InternalSyncContext) => Promise<void> | void;
}

export interface Controller {
  /**
   * Queues a key, or every key if none is given. Use it for changes that no watch reports.
   *
   * @example
   * fileWatcher.on("change", () => controller.enqueue());
   */
  enqueue(key?: string): void;
}

export function checkController(options: InternalControllerOptions, others: { name: string }[]): void {
  const { name, deadlineMs = 1, concurrency = 1 } = options;
  if (!/^[A-Z][A-Za-z\d]*$/.test(name))
    throw new Error(`"${name}" cannot be a controller's name: use UpperCamelCase, since it begins a condition's type`);
  if (others.some((other) => other.name === name))
    throw new Error(`two controllers are named ${name}: rename one, since each has its own condition and metrics`);
  if (!(deadlineMs > 0 && deadlineMs <= maxTimerMs))
    throw new Error(`controller ${name} has a deadlineMs of ${deadlineMs}: give a positive time of under 24 days`);
  if (!(concurrency >= 1)) throw new Error(`controller ${name} has a concurrency of ${concurrency}: give 1 or more`);
}
