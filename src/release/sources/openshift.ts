// Reads the settings that OpenShift gives to its nodes' container runtime, which is what pulls a release for upstream.
import * as z from "zod";
import { parseWith } from "../../api/validation.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { MirrorRule, RegistryOptions } from "../registry/options.ts";
import { imageConfigRef, mirrorSets, openShiftConfigRef, sourcePolicies } from "./locations.ts";
import { listIfServed } from "./served.ts";

const rulesSchema = z
  .array(
    z.object({
      source: z.string(),
      mirrors: z.array(z.string()).default([]),
      mirrorSourcePolicy: z.string().nullish(),
    }),
  )
  .nullish();
const mirrorsSchema = z.object({
  spec: z.object({ imageDigestMirrors: rulesSchema, repositoryDigestMirrors: rulesSchema }).nullish(),
});
const imageConfigSchema = z.object({
  spec: z
    .object({
      additionalTrustedCA: z.object({ name: z.string().nullish() }).nullish(),
      registrySources: z.object({ insecureRegistries: z.array(z.string()).nullish() }).nullish(),
    })
    .nullish(),
});

/** The rules of ImageDigestMirrorSets, and then those of the older ImageContentSourcePolicies. */
export async function readMirrorRules(client: KubeClient): Promise<MirrorRule[]> {
  const lists = await Promise.all([mirrorSets, sourcePolicies].map((kind) => listIfServed(client, kind)));
  return lists.flat().flatMap((object) => {
    const { spec } = parseWith(mirrorsSchema, object, `${object.kind} ${object.metadata.name}`);
    const rules = spec?.imageDigestMirrors ?? spec?.repositoryDigestMirrors ?? [];
    return rules.map(({ source, mirrors, mirrorSourcePolicy }) => ({
      source,
      mirrors,
      neverContactSource: mirrorSourcePolicy === "NeverContactSource",
      digestsOnly: true,
    }));
  });
}

export async function readImageConfig(
  client: KubeClient,
): Promise<Pick<RegistryOptions, "hostCas" | "insecureRegistries">> {
  const [image = {}] = await listIfServed(client, imageConfigRef);
  const { spec } = parseWith(imageConfigSchema, image, "Image cluster");
  const name = spec?.additionalTrustedCA?.name;
  const configMap = name ? await client.get(openShiftConfigRef(name)) : undefined;
  const cas = parseWith(z.record(z.string(), z.string()), configMap?.["data"] ?? {}, `the ConfigMap ${name}`);
  return {
    // A ConfigMap's key cannot hold a colon.
    hostCas: new Map(Object.entries(cas).map(([key, pem]) => [key.replace("..", ":"), pem])),
    insecureRegistries: spec?.registrySources?.insecureRegistries ?? [],
  };
}
