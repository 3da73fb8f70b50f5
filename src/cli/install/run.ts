import { clusterOperatorCrd, clusterVersionCrd, releaseStateCrd } from "../../api/crds.ts";
import { exemptedObject } from "../../api/exemptions.ts";
import { unexpired } from "../../api/expiry.ts";
import { parseJson } from "../../api/json.ts";
import { releaseStateRef } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import { parseReleaseState } from "../../api/release-state.ts";
import { toYaml } from "../../yaml/parse.ts";
import type { KubeClient } from "../../kube/client.ts";
import { hasUpstreamOperator } from "../../desired/settings.ts";
import type { Release } from "../../release/format/release.ts";
import { digestOfImage } from "../../release/format/relocate.ts";
import { describeCluster, withClient } from "../cluster.ts";
import { registryOptions } from "../options/registry.ts";
import { despiteOutage } from "../outage.ts";
import { printToStderr, say } from "../output.ts";
import { copiesWarnings, imageSourceLines } from "../release/copies.ts";
import { readValueFlags } from "../values/flags.ts";
import { retireHint } from "../helm/hint.ts";
import { operatorObjects } from "./component.ts";
import { followInstall } from "./follow.ts";
import type { InstallOptions } from "./options.ts";
import { clusterVersionObject, configObjects, readPullSecret } from "./settings.ts";
import { readKeys, readSource } from "./source.ts";
import { checkAddresses } from "./check-addresses.ts";
import { checkCluster } from "./check-cluster.ts";
import { runTakeover } from "./takeover/run.ts";
import { valuesToInstall, valuesToPrint } from "./values.ts";
import { writeObjects } from "./write.ts";

function print(objects: KubeObject[]): void {
  process.stdout.write(objects.map((object) => toYaml(parseJson(JSON.stringify(object)))).join("---\n"));
}

/** The site's copy of an image, if the release has one. */
function copyOf(image: string, release: Release): string {
  const digest = digestOfImage(image);
  const isCopied = digest && [release.image, ...Object.values(release.images)].some((one) => one.endsWith(digest));
  return release.imagesFrom && isCopied ? `${release.imagesFrom}@${digest}` : image;
}

export async function runInstall(source: string | undefined, options: InstallOptions): Promise<void> {
  if (options.takeover) return runTakeover(source, options);
  if (options.allowRestart) throw new Error("--allow-restart needs --takeover");
  if (options.printComponent) {
    if (source || !options.image) throw new Error("--print-component takes --image, and no release");
    return print(operatorObjects(options.image, ["--resume"], options));
  }
  if (!source) throw new Error("name the release to install: an image, a file or a folder");
  const clusterVersion = clusterVersionObject(options);
  const edit = await readValueFlags(options);
  const keys = await readKeys(options.trustedKey ?? []);
  const pullSecret = options.pullSecret && (await readPullSecret(options.pullSecret));
  const registry = { ...(await registryOptions(options)), pullSecrets: pullSecret ? [pullSecret] : [] };
  const { release, seed, signedBy, warnings } = await readSource(source, keys, registry, options);
  for (const warning of warnings) printToStderr(`Warning: ${warning}`);
  const operatorImage = options.image ? copyOf(options.image, release) : release.images["keelson"];
  if (!operatorImage) throw new Error('give Keelson\'s own image with --image: the release names no image "keelson"');

  const objectsFor = (image: string, values: KubeObject[]): KubeObject[] => {
    const takeover = hasUpstreamOperator(release.manifests) ? ["--takeover"] : [];
    const operator = operatorObjects(operatorImage, [`--release-image=${image}`, ...takeover], options);
    // The Deployment comes last, so that the operator never starts without its keys.
    return [
      ...[clusterVersionCrd, clusterOperatorCrd, releaseStateCrd].map((make) => make()),
      ...operator.slice(0, -1),
      ...configObjects({ ...registry, keys }, pullSecret),
      ...values,
      ...(image === release.image ? seed : []),
      clusterVersion,
      ...operator.slice(-1),
    ];
  };
  if (options.dryRun) return print(objectsFor(release.image, valuesToPrint(release, edit)));

  async function install(client: KubeClient): Promise<void> {
    const image = await despiteOutage(() => checkCluster(client, release), say);
    const values = await despiteOutage(() => valuesToInstall(client, release, edit), say);
    await despiteOutage(() => checkAddresses(client, image, options), say);
    say(`Installing ${release.version} in ${describeCluster(client)}`);
    say(signedBy.length > 0 ? `It is signed by ${signedBy.join(", ")}` : "Its signature was not checked");
    const { stored } = parseReleaseState(await despiteOutage(() => client.get(releaseStateRef), say)).status;
    for (const line of imageSourceLines({ ...release, image }, stored)) say(line);
    for (const line of await despiteOutage(() => copiesWarnings(client, release, release.manifests), say))
      say(`Warning: ${line}`);
    const exempt = await exemptFields(client);
    await writeObjects(client, objectsFor(image, values), options.timeout);
    if (!options.wait) return;
    await followInstall(client, image, options.timeout);
    const kept = (await exemptFields(client)).filter((field) => !exempt.includes(field));
    if (kept.length > 0) say('These kept the value that they had, and are now exempt ("keelson exempt" lists them):');
    for (const field of kept) say(`  ${field}`);
    for (const line of await despiteOutage(() => retireHint(client, release.manifests), say)) say(line);
  }
  return withClient(options, install, "keelson-install");
}

async function exemptFields(client: KubeClient): Promise<string[]> {
  const { exemptions } = parseReleaseState(await despiteOutage(() => client.get(releaseStateRef), say)).spec;
  return unexpired(exemptions, Date.now()).flatMap((one) =>
    one.fields.map((field) => `${exemptedObject(one)}: ${field}`),
  );
}
