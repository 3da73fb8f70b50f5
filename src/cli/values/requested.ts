// Checks and writes the values that an administrator asks for.
import { sameJson } from "../../api/json.ts";
import { kinds } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import { type CheckedValues, checkValues, keyIn, secretRefsOf } from "../../desired/values/check.ts";
import {
  type GivenValues,
  parseRequestedValues,
  type RequestedValues,
  requestedValuesRef,
  requestedValuesSecret,
  type SecretKeyRef,
} from "../../desired/values/requested.ts";
import { retry } from "../../kube/backoff.ts";
import type { KubeClient } from "../../kube/client.ts";
import { hasCode } from "../../kube/errors.ts";
import type { Parameters } from "../../release/values/parameters.ts";
import { readAccepted } from "./accepted.ts";

/** A deleted Secret stands for the operator's copy of it, or a change would put every other value back to its default. */
async function requestedIn(
  client: KubeClient,
  namespace: string,
  live: KubeObject | undefined,
): Promise<RequestedValues> {
  return (!live && (await readAccepted(client, namespace))?.requested) || parseRequestedValues(live);
}

export async function readRequested(client: KubeClient, namespace: string): Promise<RequestedValues> {
  return requestedIn(client, namespace, await client.get(requestedValuesRef(namespace)));
}

export function invalidValues(problems: readonly string[]): Error {
  const lines = problems.map((problem) => `  ${problem}`);
  return new Error(["the values do not fit the release's parameters; nothing was changed", ...lines].join("\n"));
}

/** Checks the values, with the content of the Secrets that they refer to. */
export async function checkInCluster(
  client: KubeClient,
  parameters: Parameters,
  given: GivenValues,
  fallback?: CheckedValues["parameters"],
): Promise<CheckedValues> {
  const read = async (ref: SecretKeyRef): Promise<[SecretKeyRef, string | undefined]> => [
    ref,
    keyIn(await client.get({ ...kinds.secret, namespace: ref.namespace, name: ref.name }), ref),
  ];
  const keys = new Map(await Promise.all(secretRefsOf(parameters, given).map(read)));
  return checkValues(parameters, given, (ref) => keys.get(ref), fallback);
}

/** Throws with every parameter whose value is missing or invalid. */
export async function requireValid(
  client: KubeClient,
  parameters: Parameters,
  given: GivenValues,
  fallback?: CheckedValues["parameters"],
): Promise<void> {
  const { problems } = await checkInCluster(client, parameters, given, fallback);
  if (problems.length > 0) throw invalidValues(problems);
}

/** The write is guarded by the version that was read. Returns the Secret, if there is one afterwards. */
export function editRequested(
  client: KubeClient,
  namespace: string,
  edit: (requested: RequestedValues) => Promise<RequestedValues> | RequestedValues,
): Promise<KubeObject | undefined> {
  const attempt = async (): Promise<KubeObject | undefined> => {
    const live = await client.get(requestedValuesRef(namespace));
    const before = await requestedIn(client, namespace, live);
    const after = await edit(before);
    if (sameJson(before, after)) return live;
    const secret = requestedValuesSecret(namespace, after);
    return live ? client.replace({ ...live, data: secret["data"] }) : client.create(secret);
  };
  return retry(attempt, new AbortController().signal, (error) => {
    if (!hasCode(error, 409)) throw error;
  });
}
