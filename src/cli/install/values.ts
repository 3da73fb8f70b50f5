// The values that an install gives the cluster.
import { parseClusterVersion } from "../../api/cluster-version.ts";
import { clusterVersionRef } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import { defaultNamespace } from "../../api/operator-refs.ts";
import { checkValues } from "../../desired/values/check.ts";
import { givenFor, requestedValuesSecret } from "../../desired/values/requested.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { Release } from "../../release/format/release.ts";
import { printToStderr } from "../output.ts";
import type { ValueEdit } from "../values/flags.ts";
import { invalidValues, readRequested, requireValid } from "../values/requested.ts";

/** The Secret to write, with the values that the cluster already has. Throws if any is missing or invalid. */
export async function valuesToInstall(client: KubeClient, release: Release, edit: ValueEdit): Promise<KubeObject[]> {
  const parameters = release.declarations?.parameters ?? {};
  if (Object.keys(parameters).length === 0 && Object.keys(edit(parameters, {})).length === 0) return [];
  const [requested, clusterVersion] = await Promise.all([
    readRequested(client, defaultNamespace),
    client.get(clusterVersionRef),
  ]);
  const history = (clusterVersion && parseClusterVersion(clusterVersion).status.history) ?? [];
  const before = givenFor(requested, release.image, history);
  const values = edit(parameters, before);
  await requireValid(client, parameters, values);
  const forUpdate = requested.forUpdate?.values === before ? undefined : requested.forUpdate;
  return [requestedValuesSecret(defaultNamespace, { values, forUpdate })];
}

/** For `--dry-run`, whose output ends up in logs and in Git. It leaves secret values out, and reads no other Secret. */
export function valuesToPrint(release: Release, edit: ValueEdit): KubeObject[] {
  const parameters = release.declarations?.parameters ?? {};
  const given = edit(parameters, {});
  const isSecret = (name: string): boolean => parameters[name]?.secret === true && typeof given[name] !== "object";
  const plain = Object.entries(parameters).filter(([name, { secret }]) => !secret || (isSecret(name) && name in given));
  const { problems } = checkValues(Object.fromEntries(plain), given, () => undefined);
  if (problems.length > 0) throw invalidValues(problems);
  const omitted = Object.keys(parameters).filter(
    (name) => isSecret(name) && (name in given || parameters[name]?.default === undefined),
  );
  if (omitted.length > 0)
    printToStderr(
      `Secret values are not printed. Give ${omitted.join(", ")} with --from-secret, or later with "keelson values set"`,
    );
  const values = Object.fromEntries(Object.entries(given).filter(([name]) => !isSecret(name)));
  return Object.keys(values).length > 0 ? [requestedValuesSecret(defaultNamespace, { values })] : [];
}
