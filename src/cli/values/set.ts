import { sameJson } from "../../api/json.ts";
import { type GivenValues, givenFor, type RequestedValues } from "../../desired/values/requested.ts";
import { historyOf } from "../../updates/cluster-state.ts";
import { type ClusterOptions, describeCluster, withClient } from "../cluster.ts";
import type { RegistryFlags } from "../options/registry.ts";
import { despiteOutage } from "../outage.ts";
import { say } from "../output.ts";
import { readCurrent, readFallback } from "./current.ts";
import { describeUnreached, readUnreached } from "./unreached.ts";
import { readValueFlags, requireParameters, type ValueEdit } from "./flags.ts";
import { followValues } from "./follow.ts";
import { hasValueFlags, type ValueFlags } from "./options.ts";
import { editRequested, requireValid } from "./requested.ts";

type ChangeOptions = ClusterOptions & RegistryFlags & { dryRun?: boolean; wait?: boolean; timeout?: number };

export async function runSet(set: string[], options: ChangeOptions & ValueFlags): Promise<void> {
  const flags = { ...options, set };
  if (!hasValueFlags(flags)) throw new Error("give a value, as NAME=VALUE, or a file of them with --values");
  await change(await readValueFlags(flags), options);
}

export function runUnset(names: string[], options: ChangeOptions): Promise<void> {
  return change((parameters, current) => {
    requireParameters(
      parameters,
      names.filter((name) => !Object.hasOwn(current, name)),
    );
    return Object.fromEntries(Object.entries(current).filter(([name]) => !names.includes(name)));
  }, options);
}

function changedNames(before: GivenValues, after: GivenValues): string[] {
  return Object.keys({ ...before, ...after }).filter((name) => !sameJson(before[name], after[name]));
}

async function change(edit: ValueEdit, options: ChangeOptions): Promise<void> {
  if (options.dryRun) return (await import("../diff/run.ts")).printDiff(undefined, { ...options, fields: true }, edit);
  return withClient(options, async (client) => {
    const { context, image, parameters } = await readCurrent(client, options);
    const unreached = await readUnreached(context, image);
    let changed: string[] = [];
    const edited = async (requested: RequestedValues): Promise<RequestedValues> => {
      const before = givenFor(requested, image, historyOf(context.cluster));
      const values = edit(parameters, before);
      await requireValid(client, parameters, values, await readFallback(context, before, values));
      changed = changedNames(before, values);
      const { forUpdate } = requested;
      if (!forUpdate || forUpdate.values === before) return { values };
      // An update that has yet to start must not undo this change.
      const kept = Object.entries(forUpdate.values).filter(([name]) => !changed.includes(name));
      const added = Object.entries(values).filter(([name]) => changed.includes(name));
      return { values, forUpdate: { ...forUpdate, values: Object.fromEntries([...kept, ...added]) } };
    };
    await despiteOutage(() => editRequested(client, context.namespace, edited), say);
    say(changed.length > 0 ? `Changed ${changed.join(", ")} in ${describeCluster(client)}` : "No value has changed");
    for (const one of unreached) if (changed.length === 0 || changed.includes(one.name)) say(describeUnreached(one));
    if (options.wait) await followValues(client, context.namespace, { timeoutMs: options.timeout });
  });
}
