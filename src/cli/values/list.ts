import { sameJson } from "../../api/json.ts";
import { type GivenValues, givenFor, type SecretKeyRef } from "../../desired/values/requested.ts";
import type { Parameter, Parameters, ParameterValue } from "../../release/values/parameters.ts";
import { historyOf } from "../../updates/cluster-state.ts";
import { type ClusterOptions, withClient } from "../cluster.ts";
import type { RegistryFlags } from "../options/registry.ts";
import { oneLine, printResult, table } from "../output.ts";
import { readCurrent, readFallback } from "./current.ts";
import { checkInCluster, readRequested } from "./requested.ts";
import { describeUnreached, readUnreached } from "./unreached.ts";

type Listed = Pick<Parameter, "type" | "description"> & {
  name: string;
  secret: boolean;
  source: "set" | "default" | "secretKeyRef" | "rollback" | "missing";
  /** Absent for a secret parameter. */
  value?: ParameterValue;
  secretKeyRef?: SecretKeyRef;
};

function listParameters(
  parameters: Parameters,
  given: GivenValues,
  restored: Record<string, ParameterValue>,
): Listed[] {
  return Object.entries(parameters).map(([name, { type, description, secret = false, default: fallback }]) => {
    const stated = Object.hasOwn(given, name) ? given[name] : undefined;
    const about = { name, type, description, secret };
    if (Object.hasOwn(restored, name))
      return { ...about, source: "rollback", value: secret ? undefined : restored[name] };
    if (typeof stated === "object") return { ...about, source: "secretKeyRef", ...stated };
    const source = stated === undefined ? (fallback === undefined ? "missing" : "default") : "set";
    return { ...about, source, value: secret ? undefined : (stated ?? fallback) };
  });
}

function rowOf({ name, type, source, secret, value, secretKeyRef: ref, description = "" }: Listed): string[] {
  const shown = source === "missing" ? "" : secret ? "********" : value === "" ? '""' : oneLine(String(value), 80);
  return [
    name,
    type,
    shown,
    ref ? `Secret ${ref.namespace}/${ref.name}, key ${ref.key}` : source,
    oneLine(description),
  ];
}

export function runList(options: ClusterOptions & RegistryFlags): Promise<void> {
  return withClient(options, async (client) => {
    const { context, image, parameters } = await readCurrent(client, options);
    const requested = await readRequested(client, context.namespace);
    const given = givenFor(requested, image, historyOf(context.cluster));
    const { forUpdate } = requested;
    // Names only: another release may hold these to be secret.
    const unused = Object.keys(given).filter((name) => !Object.hasOwn(parameters, name));
    const pending = Object.entries(forUpdate?.values ?? {}).flatMap(([name, one]) =>
      sameJson(one, given[name]) ? [] : name,
    );
    const { refusal, changes = [] } = context.cluster.status.values ?? {};
    const fallback = await readFallback(context, given);
    const checked = Object.keys(fallback).length > 0 && (await checkInCluster(client, parameters, given, fallback));
    const restored = Object.entries(fallback).filter(([name]) => checked && checked.restored.includes(name));
    const listed = listParameters(parameters, given, Object.fromEntries(restored));
    const update = forUpdate && pending.length > 0 ? { image: forUpdate.image, names: pending } : undefined;
    const exempt = await readUnreached(context, image);
    const result = { parameters: listed, unused, forUpdate: update, exempt, refusal, changes };
    await printResult(options.output, result, () => {
      const notes = [
        refusal && `Not applied: ${refusal}`,
        ...exempt.map(describeUnreached),
        unused.length > 0 && `Kept for other releases: ${unused.join(", ")}`,
        update && `Set for the update to ${update.image}: ${pending.join(", ")}`,
        changes[0] && `Last changed at ${changes[0].time}: ${changes[0].names.join(", ")}`,
      ].flatMap((note) => (note ? oneLine(note, 2000) : []));
      const headers = ["name", "type", "value", "source", "description"];
      const main = listed.length > 0 ? table(headers, listed.map(rowOf)) : "The release has no parameters.";
      return [main, ...(notes.length > 0 ? ["", ...notes] : [])].join("\n");
    });
  });
}
