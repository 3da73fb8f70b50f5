import { groupBy } from "../../api/group-by.ts";
import type { KubeClient } from "../../kube/client.ts";
import { isLoopback } from "../../kube/proxy.ts";
import { parseOciUrl } from "../../release/channels/address.ts";
import { locationsOf } from "../../release/registry/locate.ts";
import type { MirrorRule } from "../../release/registry/options.ts";
import { parseImageReference } from "../../release/registry/reference.ts";
import { readMirrorRules } from "../../release/sources/openshift.ts";
import { seedDigest } from "../../release/store/secrets.ts";
import type { InstallOptions } from "./options.ts";

type Flags = Pick<InstallOptions, "hostNetwork" | "registryMirror" | "signatureStore" | "updateService">;

/**
 * Throws if the operator's pod would need a loopback address, which there is the pod itself. On the host network it is
 * the node, where a registry may well run. With no nodes there is no pod, and the operator is run by hand.
 */
export async function checkAddresses(client: KubeClient, image: string, flags: Flags): Promise<void> {
  if (flags.hostNetwork || loopbackOnly(image, flags, []).length === 0) return;
  const { items: nodes } = await client.list({ apiVersion: "v1", kind: "Node" }, { metadataOnly: true });
  const problems = nodes.length > 0 ? loopbackOnly(image, flags, await readMirrorRules(client)) : [];
  if (problems.length === 0) return;
  throw new Error(
    `the operator's pod could not reach ${problems.join(" or ")}, because in a pod a loopback address is the pod itself. ` +
      "Use an address that pods can reach, or add one with --registry-mirror or --signature-store. " +
      "If the server runs on the node, use --host-network. Nothing was changed",
  );
}

/** Names each thing that has only loopback addresses. One other address is enough, since all are tried. */
export function loopbackOnly(image: string, flags: Flags, clusterRules: readonly MirrorRule[]): string[] {
  const { registryMirror = [], signatureStore = [], updateService } = flags;
  const registriesOf = (name: string): string[] =>
    locationsOf(parseImageReference(name), [...registryMirror, ...clusterRules]).map(({ registry }) => registry);
  const graphRepository = parseOciUrl(updateService ?? "");
  const needs: [what: string, addresses: string[]][] = [
    ["the release's registry", seedDigest(image) ? [] : registriesOf(image)],
    ...groupBy(registryMirror, ({ source }) => source).map((rules): [string, string[]] => [
      `the mirror of ${rules[0].source}`,
      rules.flatMap(({ mirrors }) => mirrors),
    ]),
    ["the signature store", signatureStore],
    ["the update service", graphRepository ? registriesOf(graphRepository) : updateService ? [updateService] : []],
  ];
  return needs.flatMap(([what, addresses]) => {
    const urls = addresses.flatMap((text) => URL.parse(text.includes("://") ? text : `https://${text}`) ?? []);
    return urls[0] && urls.every(isOwnMachine) ? [`${what} at ${urls[0].host}`] : [];
  });
}

function isOwnMachine(url: URL): boolean {
  return isLoopback(url) || /(?:^|\.)localhost\.?$|^0\.0\.0\.0$|^\[::(?:ffff:7f..:\w+)?\]$/.test(url.hostname);
}
