import { readContext, type Context } from "../context.ts";
import type { Revision } from "../../desired/values/accepted.ts";
import type { GivenValues } from "../../desired/values/requested.ts";
import { fallbackValues } from "../../updates/rollback-values.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { Parameters } from "../../release/values/parameters.ts";
import { historyOf } from "../../updates/cluster-state.ts";
import { isRollback } from "../../updates/rollback.ts";
import { notInstalled } from "../cluster.ts";
import type { RegistryFlags } from "../options/registry.ts";
import { readAccepted } from "./accepted.ts";
import { readParameters } from "./parameters.ts";

export type CurrentRelease = { context: Context; image: string; parameters: Parameters };

/** After a rollback, the values that stand in for those of `given` that do not fit the accepted release. */
export async function readFallback(
  { client, cluster, namespace }: Context,
  given: GivenValues,
  edited = given,
): Promise<Revision["parameters"]> {
  const history = historyOf(cluster);
  const accepted = isRollback(history) ? await readAccepted(client, namespace) : undefined;
  return fallbackValues({ accepted, history }, history[0], given, edited);
}

/** The accepted release or, before there is one, the release that is to be installed. */
export async function readCurrent(client: KubeClient, flags: RegistryFlags): Promise<CurrentRelease> {
  const context = await readContext(client, flags);
  const { inputs, clusterVersion } = context.cluster;
  if (!inputs.clusterVersion && !inputs.state) throw notInstalled(client.credentials.server.origin);
  const image =
    historyOf(context.cluster)[0]?.image ??
    (clusterVersion.spec.desiredUpdate?.image || clusterVersion.status.desired?.image);
  if (!image) throw new Error('the operator has not started yet; give values to "keelson install" with --set');
  return { context, image, parameters: await readParameters(context, image) };
}
