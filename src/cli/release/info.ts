import { groupBy } from "../../api/group-by.ts";
import { featureSets } from "../../release/format/annotations.ts";
import { baselineNames, resolveCapabilities } from "../../release/format/capabilities.ts";
import { parseRelease } from "../../release/format/parse.ts";
import { defaultProfile, type Manifest, type Release } from "../../release/format/release.ts";
import { selectManifests, type Selection } from "../../release/format/select.ts";
import { versionHash } from "../../release/format/version-hash.ts";
import type { Parameters } from "../../release/values/parameters.ts";
import { printResult, table, type Cell, type OutputFormat } from "../output.ts";
import type { RegistryFlags } from "../options/registry.ts";
import { openSource, printWarnings, unpublishedImage } from "./source.ts";

type InfoFlags = RegistryFlags & {
  output?: OutputFormat;
  profile?: string;
  exclude?: string;
  featureSet?: string;
  featureGates?: string[];
  capabilities?: string[];
  manifests?: boolean;
};

function selectionOf(release: Release, flags: InfoFlags): Selection {
  const featureSet = flags.featureSet || "Default";
  if (!featureSets.includes(featureSet)) throw new Error(`--feature-set must be one of ${featureSets.join(", ")}`);
  const features = { featureSet, featureGates: new Set(flags.featureGates ?? release.gatesByFeatureSet[featureSet]) };
  const input = { previouslyEnabled: [], alwaysEnabled: [], release, features };
  const { known } = resolveCapabilities({ ...input, spec: undefined });
  const unknown = flags.capabilities?.find((name) => !known.includes(name) && !baselineNames.includes(name));
  if (unknown)
    throw new Error(
      `${unknown} is neither a capability (${known.join(", ")}) nor a baseline (${baselineNames.join(", ")})`,
    );
  const spec = flags.capabilities && {
    baselineCapabilitySet: flags.capabilities.find((name) => baselineNames.includes(name)) ?? "None",
    additionalEnabledCapabilities: flags.capabilities.filter((name) => known.includes(name)),
  };
  return { ...features, capabilities: new Set(resolveCapabilities({ ...input, spec }).enabled) };
}

function componentTable(manifests: Manifest[]): string {
  const keys = manifests.map(({ runLevel = "-", component = "-" }) => `${runLevel} ${component}`);
  const rows = groupBy(keys.toSorted(), (key) => key).map((same) => [...same[0].split(" "), same.length]);
  return table(["level", "component", "manifests"], rows);
}

function manifestTable(manifests: Manifest[]): string {
  const rows = manifests.map((manifest) => {
    const action = manifest.delete ? "delete" : manifest.createOnly ? "create" : "apply";
    return [manifest.runLevel ?? "-", action, manifest.key, `${manifest.file}:${manifest.line}`];
  });
  return table(["level", "action", "object", "file"], rows);
}

function parameterTable(parameters: Parameters): string {
  const rows = Object.entries(parameters).map(([name, { type, secret, default: value, description = "" }]) => {
    return [name, secret ? `${type}, secret` : type, JSON.stringify(value) ?? "(required)", description];
  });
  return rows.length > 0 ? table(["parameter", "type", "default", "description"], rows) : "";
}

export async function runInfo(source: string, flags: InfoFlags): Promise<void> {
  const { files, image, digest } = await openSource(source, flags);
  const release = parseRelease(files, { image, profile: flags.profile, exclude: flags.exclude });
  const selection = selectionOf(release, flags);
  const manifests = selectManifests(release, selection);
  const { version, url, channels, architecture, previous, images, warnings } = release;
  const info = {
    version,
    image: image === unpublishedImage ? undefined : image,
    digest,
    url,
    channels,
    architecture,
    previous,
    profile: flags.profile || defaultProfile,
    featureSet: selection.featureSet,
    featureGates: [...selection.featureGates],
    capabilities: [...selection.capabilities],
    versionHash: versionHash(release, selection),
    images,
    imagesFrom: release.imagesFrom,
    parameters: release.declarations?.parameters,
    manifests: manifests.map(({ ref, file, line, runLevel, component, createOnly, digest, ...rest }) => {
      return { ...ref, file, line, runLevel, component, createOnly, delete: rest.delete, digest };
    }),
    warnings: warnings.map(({ file, line, message }) => ({ file, line, message })),
  };
  const rows: [string, Cell | undefined][] = [
    ["Version:", version],
    ["Image:", info.image ?? digest],
    ["Updates from:", previous.join(", ")],
    ["Channels:", channels?.join(", ")],
    ["Notes:", url],
    ["Profile:", info.profile],
    ["Feature set:", info.featureSet],
    ["Images:", Object.keys(images).length],
    ["Copied to:", info.imagesFrom],
    ["Manifests:", manifests.length],
  ];
  const summary = rows.flatMap(([label, value = ""]) => (value === "" ? [] : [[label, value]]));
  const details = flags.manifests ? manifestTable : componentTable;
  printWarnings(warnings);
  const tables = (): string[] => [table([], summary), parameterTable(info.parameters ?? {}), details(manifests)];
  await printResult(flags.output, info, () => tables().filter(Boolean).join("\n\n"));
}
