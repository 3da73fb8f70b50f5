import { clusterVersionCrd } from "../../api/crds.ts";
import { kinds } from "../../api/kinds.ts";
import { defaultNamespace } from "../../api/operator-refs.ts";
import { type RequestedValues, requestedValuesSecret } from "../../desired/values/requested.ts";
import { retry } from "../../kube/backoff.ts";
import type { KubeClient } from "../../kube/client.ts";
import { clusterVersionObject } from "../install/settings.ts";

/** Writes what an operator that runs outside the sandbox needs of `keelson install`. */
export async function prepareSandbox(client: KubeClient, values: RequestedValues, signal: AbortSignal): Promise<void> {
  await client.apply({ ...kinds.namespace, metadata: { name: defaultNamespace } });
  await client.apply(requestedValuesSecret(defaultNamespace, values));
  await client.apply(clusterVersionCrd());
  const clusterVersion = clusterVersionObject({});
  await retry(
    () => client.apply(clusterVersion),
    signal,
    () => {},
  );
}
