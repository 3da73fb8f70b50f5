import { type KubeObject, objectKey, refOf } from "../../api/object.ts";
import type { Logger } from "../../kube/log.ts";
import { Batched } from "../batched.ts";
import type { FilteredWatch } from "../cached-watch.ts";
import { passes } from "../filters.ts";
import { explainError } from "../permissions.ts";
import { changedPaths } from "./changed-paths.ts";
import type { Keys, Source } from "./keys.ts";
import type { Change, OwnWrites } from "./own-writes.ts";
import type { Pass } from "./pass.ts";
import type { Run } from "./run.ts";
import type { Scheduler, Trigger } from "./scheduler.ts";

type Parts = { keys: Keys; pass: Pass; scheduler: Scheduler; ownWrites: OwnWrites; log: Logger };

const maxChangesKept = 3;

/** Turns the changes in a controller's watches into triggers of its keys. */
export class EventHandler {
  readonly #parts: Parts;
  /** The triggers that have yet to be passed to every key, one for each writer. */
  readonly #forAllKeys = new Map<Run | undefined, Trigger>();
  readonly #fanOut = new Batched(() => this.#triggerAllKeys());

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  watchSource(source: Source): void {
    const { keys, pass, scheduler } = this.#parts;
    keys.addSource(source);
    const onChange = (change: Change): void => {
      const [before, after] = keys.update(source, change.object, change.previous);
      for (const key of after) if (!source.watch.cache.live || !before.has(key)) pass.addUnsynced(key, change);
      const affected = new Set([...before, ...after]);
      if (affected.size === 0) return;
      this.#attribute(change, (trigger) => {
        const onSkipped = (key: string): void => pass.dropUnsynced(key, change);
        for (const key of affected) scheduler.trigger(key, { ...trigger, onSkipped });
      });
    };
    this.#subscribe(source.watch, onChange, (object) =>
      keys.of(source, object).forEach((key) => scheduler.trigger(key)),
    );
  }

  watchForAllKeys(watch: FilteredWatch): void {
    const onChange = (change: Change): void => {
      if (watch.cache.live) return this.#attribute(change, (trigger) => this.triggerAll(trigger));
      this.#parts.pass.areAllUnsynced = true;
      this.triggerAll();
    };
    this.#subscribe(watch, onChange, () => this.triggerAll());
  }

  triggerAll(trigger: Trigger = {}): void {
    const earlier = this.#forAllKeys.get(trigger.writer);
    if (earlier) earlier.versions?.push(...(trigger.versions ?? []));
    else this.#forAllKeys.set(trigger.writer, trigger);
    this.#fanOut.request(this.#parts.keys.cost);
  }

  /** Events before the start are ignored, since the first pass runs every key. */
  #subscribe(
    watch: FilteredWatch,
    onChange: (change: Change) => void,
    onOthersChange: (object: KubeObject) => void,
  ): void {
    const { pass, ownWrites } = this.#parts;
    watch.cache.subscribe((object, previous, version) => {
      if (pass.hasStarted && this.#passes(watch, object, previous)) onChange({ object, previous, version });
    });
    // The cache got this change with the response to a later write, when it may have passed for the operator's own.
    watch.cache.subscribeToOvertaken((object, previous, version) => {
      const subject = object ?? previous;
      if (!pass.hasStarted || !subject) return;
      ownWrites.attribute({ object, previous, version }, (writer) => {
        if (!writer && this.#passes(watch, object, previous)) onOthersChange(subject);
      });
    });
  }

  #passes(watch: FilteredWatch, object: KubeObject | undefined, previous: KubeObject | undefined): boolean {
    if (!object || this.#parts.keys.hasFailed(object)) return true;
    try {
      return passes(watch.filters, object, previous);
    } catch (error) {
      const fields = { object: objectKey(refOf(object)), error: explainError(error) };
      this.#parts.log.error(fields, "a filter failed; the change passes");
      return true;
    }
  }

  #attribute(change: Change, callback: (trigger: Trigger) => void): void {
    const { object, previous } = change;
    this.#parts.ownWrites.attribute(change, (writer) => {
      const subject = object ?? previous;
      if (writer) writer.triggered = true;
      if (subject && writer?.changes && writer.changes.size < maxChangesKept)
        writer.changes.set(objectKey(refOf(subject)), changedPaths(object, previous));
      callback({ writer, versions: [object?.metadata.resourceVersion] });
    });
  }

  #triggerAllKeys(): void {
    const { keys, pass, scheduler } = this.#parts;
    const triggers = strongest([...this.#forAllKeys.values()]);
    this.#forAllKeys.clear();
    const all = keys.all();
    if (pass.areAllUnsynced) pass.setAllUnsynced(all);
    for (const key of all) for (const trigger of triggers) scheduler.trigger(key, trigger);
  }
}

/** The few triggers that decide when keys run. Two of each sort are needed, since a key may skip its own. */
function strongest(triggers: Trigger[]): Trigger[] {
  const outside = triggers.find(({ writer }) => !writer);
  if (outside) return [outside];
  const sorted = triggers.toSorted((a, b) => (a.writer?.depth ?? 0) - (b.writer?.depth ?? 0));
  return [true, false].flatMap((followsFailure) => {
    const ofSort = sorted.filter(({ writer }) => writer?.followsFailure === followsFailure);
    const id = ofSort[0]?.writer?.id;
    const other = ofSort.find(({ writer }) => writer?.id !== id);
    return other ? [...ofSort.slice(0, 1), other] : ofSort;
  });
}
