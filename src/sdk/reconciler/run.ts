import { copyJson, type JsonObject } from "../../api/json.ts";
import type { KubeObject } from "../../api/object.ts";
import { messageOf } from "../../api/text.ts";
import { parseWith } from "../../api/validation.ts";
import type { InternalSyncContext } from "../controller.ts";
import { definitionOf } from "../define-kind.ts";
import { typed } from "../types/typed.ts";
import { UsageError } from "../usage-error.ts";
import type { WatchOptions } from "../watch.ts";
import type { RunChildren } from "./children.ts";
import { StalledError } from "./errors.ts";
import type { Reconcile, ReconcileContext } from "./options.ts";
import { Report } from "./report.ts";

/** A copy of the object for the author's code. The spec of a defined kind is parsed, so that its type is true. */
export function withParsedSpec(object: KubeObject, watch: WatchOptions): KubeObject {
  const copy = copyJson(object);
  const schema = watch.metadataOnly ? undefined : definitionOf(watch)?.spec;
  try {
    return schema ? typed<KubeObject>({ ...copy, spec: parseWith(schema, copy["spec"], "spec") }) : copy;
  } catch (error) {
    throw new StalledError("InvalidSpec", messageOf(error));
  }
}

/** One run of `reconcile` or `cleanup`, and what it did. */
export class Run {
  readonly report = new Report();
  readonly context: InternalSyncContext;
  /** The version of the object that the run is about. */
  object: KubeObject;
  applied: KubeObject[] = [];
  isRequeued = false;
  /** Whether the author's function was called, and has returned or thrown. */
  hasEnded = false;
  #read: KubeObject[] = [];
  readonly #ownsStatus: boolean;
  readonly #stop: AbortSignal;

  constructor(object: KubeObject, context: InternalSyncContext, ownsStatus: boolean, stop: AbortSignal) {
    this.object = object;
    this.context = context;
    this.#ownsStatus = ownsStatus;
    this.#stop = stop;
  }

  /** The objects that the author's code was given, whose Secret values an error may therefore quote. */
  get known(): KubeObject[] {
    return [this.object, ...this.applied, ...this.#read];
  }

  async call(work: Reconcile<KubeObject>, copy: KubeObject, { children, applied, read }: RunChildren): Promise<void> {
    const sync = this.context;
    let signal: AbortSignal | undefined;
    this.applied = applied;
    this.#read = read;
    const context: ReconcileContext = {
      log: sync.log,
      get signal() {
        return (signal = sync.signal);
      },
      children,
      requeueAfter: (milliseconds) => {
        sync.requeueAfter(milliseconds);
        this.isRequeued = true;
      },
      setStatus: (fields) => this.#reportFor("setStatus").setStatus(typed<JsonObject>(fields)),
      setCondition: (type, status, detail) => this.#reportFor("setCondition").setCondition(type, status, detail),
      removeCondition: (type) => this.#reportFor("removeCondition").removeCondition(type),
    };
    try {
      await work(copy, context);
    } finally {
      this.hasEnded = true;
    }
    // A function that returns because it was aborted may have done nothing.
    signal?.throwIfAborted();
    this.#stop.throwIfAborted();
  }

  #reportFor(call: string): Report {
    if (!this.#ownsStatus)
      throw new UsageError(
        `${call}() cannot write the status of a ${this.object.kind}: if it is yours, set the reconciler's ownsStatus to true`,
      );
    if (!this.hasEnded) return this.report;
    this.context.log.warn({}, `${call}() was called after the run had ended, and does nothing: await the work`);
    return new Report();
  }
}
