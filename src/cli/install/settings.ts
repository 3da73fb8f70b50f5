// The objects that configure this cluster. Those that run the operator are in component.ts.
import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import * as z from "zod";
import { parseHttpUrl } from "../../api/http.ts";
import { clusterVersionRef } from "../../api/kinds.ts";
import type { KubeObject, ObjectRef } from "../../api/object.ts";
import { parseDocument } from "../../api/validation.ts";
import { defaultNamespace } from "../../api/operator-refs.ts";
import { graphAddressForms, isGraphAddress } from "../../release/channels/address.ts";
import { type Config, configData, configRef, pullSecretRef } from "../../release/sources/config.ts";
import type { InstallOptions } from "./options.ts";

const loginsSchema = z.object({ auths: z.record(z.string(), z.record(z.string(), z.string())).optional() });

const objectAt = ({ apiVersion, kind, ...metadata }: ObjectRef): KubeObject => ({ apiVersion, kind, metadata });

/** Only the logins are taken from the file, since a Secret may not name a program to run. */
export async function readPullSecret(path: string): Promise<string> {
  const { auths = {} } = parseDocument(loginsSchema, await readFile(path, "utf8"), path);
  const logins = Object.entries(auths).filter(([, login]) => Object.keys(login).length > 0);
  if (logins.length === 0)
    throw new Error(
      `${path} holds no login under "auths", and the operator runs no credential helper that a Secret names`,
    );
  return JSON.stringify({ auths: Object.fromEntries(logins) });
}

export function configObjects(config: Config, pullSecret: string | undefined): KubeObject[] {
  const secret = pullSecret && {
    ...objectAt(pullSecretRef(defaultNamespace)),
    type: "kubernetes.io/dockerconfigjson",
    data: { ".dockerconfigjson": Buffer.from(pullSecret).toString("base64") },
  };
  return [{ ...objectAt(configRef(defaultNamespace)), data: configData(config) }, ...(secret ? [secret] : [])];
}

export function clusterVersionObject(options: Partial<InstallOptions>): KubeObject {
  const { channel, updateService, signatureStore, capabilities } = options;
  if (updateService !== undefined && !isGraphAddress(updateService))
    throw new Error(`--update-service takes ${graphAddressForms}`);
  if (signatureStore?.some((url) => !parseHttpUrl(url)))
    throw new Error("--signature-store takes an http or https URL");
  const spec = {
    clusterID: randomUUID(),
    channel,
    upstream: updateService,
    signatureStores: signatureStore?.map((url) => ({ url })),
    capabilities: capabilities && { baselineCapabilitySet: "None", additionalEnabledCapabilities: capabilities },
  };
  return { ...objectAt(clusterVersionRef), spec };
}
