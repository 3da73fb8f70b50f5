import { readFile } from "node:fs/promises";
import { shortHash } from "../../api/hash.ts";
import { stringAt } from "../../api/json.ts";
import type { KubeObject } from "../../api/object.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { MirrorRule, RegistryOptions } from "../registry/options.ts";
import { configRef, parseConfig } from "./config.ts";
import { caBundleRefs, networkOf, pullSecretRefs } from "./locations.ts";
import { readImageConfig, readMirrorRules } from "./openshift.ts";

/** How to reach registries, and the keys that the administrator trusts, by name. */
export type Access = { registry: RegistryOptions; keys: Record<string, string> };

/** `quotaKey` changes with the logins and the proxy, since a registry counts requests by account or by address. */
export type ClusterAccess = Access & { hasConfig: boolean; quotaKey: string };

/** The operator's flags, which add to the cluster's own configuration. */
export type AccessFlags = {
  /** Files of public keys, any one of which may sign a release. */
  trustedKeys: string[];
  /** These two are files as well. */
  registryConfig?: string;
  registryCa?: string;
  registryMirror?: MirrorRule[];
  plainHttp?: boolean;
  arch?: string;
  credentialProviders?: RegistryOptions["credentialProviders"];
};

/** Reads everything again for each pull, so that nothing needs to be watched between pulls. */
export async function readAccess(
  client: KubeClient,
  options: AccessFlags & { namespace: string },
  proxy: KubeObject | undefined,
): Promise<ClusterAccess> {
  const { namespace, registryConfig, registryCa } = options;
  const read = (path: string): Promise<string> => readFile(path, "utf8");
  const [config, caBundles, rules, imageConfig, secrets, givenLogins, givenCa, givenKeys] = await Promise.all([
    client.get(configRef(namespace)),
    Promise.all(caBundleRefs.map((ref) => client.get(ref))),
    readMirrorRules(client),
    readImageConfig(client),
    Promise.all(pullSecretRefs(namespace).map((ref) => client.get(ref))),
    registryConfig && read(registryConfig),
    registryCa && read(registryCa),
    Promise.all(options.trustedKeys.map(async (path) => [path, await read(path)] as const)),
  ]);
  const { keys, mirrors = [], plainHttp } = parseConfig(config);
  const network = networkOf({ proxy, caBundles, config }, givenCa);
  const pullSecrets = secrets.map(loginsIn).filter(Boolean);
  return {
    hasConfig: config !== undefined,
    quotaKey: shortHash([givenLogins, pullSecrets, network.proxy]),
    keys: { ...keys, ...Object.fromEntries(givenKeys) },
    registry: {
      ...network,
      ...imageConfig,
      pullSecrets,
      authFile: registryConfig,
      credentialProviders: options.credentialProviders,
      mirrors: [...(options.registryMirror ?? []), ...mirrors, ...rules],
      plainHttp: options.plainHttp || plainHttp,
      architecture: options.arch,
    },
  };
}

function loginsIn(secret: KubeObject | undefined): string {
  const encoded = stringAt(secret, "data", ".dockerconfigjson") ?? stringAt(secret, "data", ".dockercfg") ?? "";
  return Buffer.from(encoded, "base64").toString();
}
