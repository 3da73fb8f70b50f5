import { parseClusterVersion } from "../../api/cluster-version.ts";
import { clusterOperatorCrd, clusterVersionCrd, releaseStateCrd } from "../../api/crds.ts";
import { exemptedObject } from "../../api/exemptions.ts";
import { parseJson } from "../../api/json.ts";
import { clusterVersionRef, releaseStateRef } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import { parseReleaseState } from "../../api/release-state.ts";
import { toYaml } from "../../api/yaml.ts";
import type { KubeClient } from "../../kube/client.ts";
import { upstreamDeployment } from "../../operator/pilot.ts";
import { describeCluster, inCluster } from "../cluster.ts";
import { registryOptions } from "../options/registry.ts";
import { say } from "../output.ts";
import { followUpdate } from "../update/follow.ts";
import { operatorObjects } from "./component.ts";
import type { InstallOptions } from "./options.ts";
import { tellPodTrouble } from "./pod-trouble.ts";
import { clusterVersionObject, configObjects, readPullSecret } from "./settings.ts";
import { readKeys, readSource } from "./source.ts";
import { surveyCluster } from "./survey.ts";
import { writeObjects } from "./write.ts";

function print(objects: KubeObject[]): void {
  process.stdout.write(objects.map((object) => toYaml(parseJson(JSON.stringify(object)))).join("---\n"));
}

export async function runInstall(source: string | undefined, options: InstallOptions): Promise<void> {
  if (options.printComponent) {
    if (source || !options.image) throw new Error("--print-component takes --image, and no release");
    return print(operatorObjects(options.image, ["--resume"], options));
  }
  if (!source) throw new Error("name the release to install: an image, a file or a folder");
  const clusterVersion = clusterVersionObject(options);
  const keys = await readKeys(options.trustedKey ?? []);
  const pullSecret = options.pullSecret && (await readPullSecret(options.pullSecret));
  const registry = { ...(await registryOptions(options)), pullSecrets: pullSecret ? [pullSecret] : [] };
  const { release, seed, signedBy } = await readSource(source, keys, registry, options);
  const operatorImage = options.image ?? release.images["keelson"];
  if (!operatorImage) throw new Error('give Keelson\'s own image with --image: the release names no image "keelson"');

  const objectsFor = (image: string): KubeObject[] => {
    const takeover = release.manifests.some(({ key }) => key === upstreamDeployment) ? ["--takeover"] : [];
    const operator = operatorObjects(operatorImage, [`--release-image=${image}`, ...takeover], options);
    // The Deployment comes last, so that the operator never starts without its keys.
    return [
      ...[clusterVersionCrd, clusterOperatorCrd, releaseStateCrd].map((make) => make()),
      ...operator.slice(0, -1),
      ...configObjects({ ...registry, keys }, pullSecret),
      ...(image === release.image ? seed : []),
      clusterVersion,
      ...operator.slice(-1),
    ];
  };
  if (options.dryRun) return print(objectsFor(release.image));

  return inCluster(
    options,
    async (client) => {
      const image = await surveyCluster(client, release);
      say(`Installing ${release.version} in ${describeCluster(client)}`);
      say(signedBy.length > 0 ? `It is signed by ${signedBy.join(", ")}` : "Its signature was not checked");
      const exempt = await exemptFields(client);
      await writeObjects(client, objectsFor(image), say);
      if (!options.wait) return;
      await follow(client, options.timeout);
      const kept = (await exemptFields(client)).filter((field) => !exempt.includes(field));
      if (kept.length > 0) say('These kept the value that they had, and are now exempt ("keelson exempt" lists them):');
      for (const field of kept) say(`  ${field}`);
    },
    "keelson-install",
  );
}

async function exemptFields(client: KubeClient): Promise<string[]> {
  const { exemptions = [] } = parseReleaseState(await client.get(releaseStateRef)).spec;
  return exemptions.flatMap((one) => one.fields.map((field) => `${exemptedObject(one)}: ${field}`));
}

async function follow(client: KubeClient, timeoutMs: number | undefined): Promise<void> {
  const object = await client.get(clusterVersionRef);
  if (!object) throw new Error("ClusterVersion was deleted");
  // The status is left out, as it may be that of an unfinished install which this one replaces.
  const asked = { ...parseClusterVersion(object), status: {} };
  const watching = new AbortController();
  tellPodTrouble(client, say, watching.signal);
  await followUpdate(client, asked, say, timeoutMs).finally(() => watching.abort());
}
