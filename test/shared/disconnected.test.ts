import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { readAccess } from "../../src/release/sources/access.ts";
import { parseYamlDocuments } from "../../src/yaml/parse.ts";
import { useCluster } from "../support/cluster.ts";
import { configMap, namespace } from "../support/releases.ts";

const cluster = useCluster();

function realCrd(plural: string): any {
  const path = `../../../shared/payloads/ocp-b/release-manifests/0000_10_config-operator_01_${plural}.crd.yaml`;
  return parseYamlDocuments(readFileSync(new URL(path, import.meta.url), "utf8"))[0]!.value;
}

test("the registry settings are read from objects that OpenShift's own CRDs admit", async () => {
  const rule = (mirror: string) => [{ source: "source.example/ocp", mirrors: [mirror] }];
  const insecureRegistries = ["*.lab.example"];
  const specs = {
    imagedigestmirrorsets: { imageDigestMirrors: rule("new.example") },
    imagecontentsourcepolicies: { repositoryDigestMirrors: rule("old.example") },
    images: { additionalTrustedCA: { name: "cas" }, registrySources: { insecureRegistries } },
  };
  for (const [plural, spec] of Object.entries(specs)) {
    const { group, versions, names } = (await cluster.admin.create(realCrd(plural)))["spec"] as any;
    const object = {
      apiVersion: `${group}/${versions[0].name}`,
      kind: names.kind,
      metadata: { name: "cluster" },
      spec,
    };
    await expect.poll(() => cluster.admin.apply(object)).toBeDefined();
  }
  await cluster.admin.apply(namespace("openshift-config"));
  await cluster.admin.apply(configMap("openshift-config", "cas", { "old.example..5000": "PEM" }));

  const flags = { namespace: "default", trustedKeys: [] };
  expect((await readAccess(cluster.admin, flags, undefined)).registry).toMatchObject({
    mirrors: [...rule("new.example"), ...rule("old.example")],
    hostCas: new Map([["old.example:5000", "PEM"]]),
    insecureRegistries,
  });
});
