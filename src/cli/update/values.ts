// The values that go with a request for an update.
import { givenFor, type RequestedValues } from "../../desired/values/requested.ts";
import type { KubeClient } from "../../kube/client.ts";
import { hasCode } from "../../kube/errors.ts";
import type { ReleaseFile } from "../../release/file.ts";
import { historyOf } from "../../updates/cluster-state.ts";
import { readContext } from "../context.ts";
import type { RegistryFlags } from "../options/registry.ts";
import type { ValueEdit } from "../values/flags.ts";
import { readParameters } from "../values/parameters.ts";
import { editRequested, readRequested, requireValid } from "../values/requested.ts";

/** Checks the values against the release's parameters, and returns the function that writes them. */
export async function prepareValues(
  client: KubeClient,
  image: string,
  edit: ValueEdit,
  flags: RegistryFlags,
  file?: ReleaseFile,
): Promise<() => Promise<unknown>> {
  const context = await readContext(client, flags);
  const history = historyOf(context.cluster);
  const [head] = history;
  if (!head || head.image === image)
    throw new Error('that asks for no other release: change the values of this one with "keelson values set"');
  const parameters = await readParameters(context, image, file);
  const edited = async (requested: RequestedValues): Promise<RequestedValues> => {
    const values = edit(parameters, givenFor(requested, image, history));
    await requireValid(client, parameters, values);
    return { values: givenFor(requested, head.image, history), forUpdate: { image, after: head.startedTime, values } };
  };
  await edited(await readRequested(client, context.namespace));
  return () => editRequested(client, context.namespace, edited);
}

/** Drops the values of an update that has not started, so that a later request for it does not get them. */
export async function withdrawValues(client: KubeClient): Promise<void> {
  const { cluster, namespace } = await readContext(client, {});
  const history = historyOf(cluster);
  await editRequested(client, namespace, (requested) => ({
    values: givenFor(requested, history[0]?.image ?? "", history),
  })).catch((error: unknown) => {
    // Whoever may only edit ClusterVersion can still withdraw a request.
    if (!hasCode(error, 403)) throw error;
  });
}
