import { existsSync, readdirSync } from "node:fs";
import { join, resolve, sep } from "node:path";
import { buildRelease } from "../../release/build/build.ts";
import { writeReleaseFolder } from "../../release/format/folder.ts";
import { parseRelease } from "../../release/format/parse.ts";
import { buildPlatform, type BuiltPlatform, type PlatformOptions } from "../../release/platform/build.ts";
import { readPlatform, type Platform } from "../../release/platform/file.ts";
import { resolveDigest } from "../../release/registry/locate.ts";
import { lintRelease } from "../../rollout/plan/lint.ts";
import { ownComponent } from "../install/component.ts";
import { registryOptions, type RegistryFlags } from "../options/registry.ts";
import { say } from "../output.ts";
import { printWarnings } from "./source.ts";

type BuildFlags = RegistryFlags & {
  version: string;
  outputDir: string;
  force?: boolean;
  image?: string[];
  ignoreImage?: string[];
  pin: boolean;
  namespace?: string[];
  profile?: string[];
  previous?: string[];
  channel?: string[];
  url?: string;
  flatInstall?: boolean;
  updateLock?: boolean;
  locked?: boolean;
};
type CommonOptions = Omit<PlatformOptions, "operatorObjects">;

/** `name=value` entries. One without a name goes under `""`. */
function byName(entries: string[] = []): Record<string, string> {
  const pairs = entries.map((entry) => /^(?:([^=]*)=)?(.*)$/s.exec(entry) ?? []);
  return Object.fromEntries(pairs.map(([, name = "", value = ""]) => [name, value]));
}

function checkApart(outputDir: string, sources: string[]): void {
  const output = resolve(outputDir) + sep;
  const overlapping = sources.find((source) =>
    [source, source.slice(source.indexOf("=") + 1)].some((path) => {
      const input = resolve(path) + sep;
      return existsSync(path) && (input.startsWith(output) || output.startsWith(input));
    }),
  );
  if (overlapping) throw new Error(`--output-dir must be apart from the source ${overlapping}`);
}

async function fromComponents(sources: string[], flags: BuildFlags, options: CommonOptions): Promise<BuiltPlatform> {
  if (flags.locked || flags.updateLock) throw new Error("--locked and --update-lock are only for a platform file");
  const namespaces = byName(flags.namespace);
  const { files, warnings } = await buildRelease({ ...options, sources, namespaces, profiles: flags.profile });
  const release = parseRelease(files, { image: "", profile: flags.profile?.[0] });
  return { files, warnings: [...warnings, ...lintRelease(release)] };
}

function fromPlatform(platform: Platform, flags: BuildFlags, options: CommonOptions): Promise<BuiltPlatform> {
  if (flags.namespace || flags.profile)
    throw new Error(`--namespace and --profile are not for a platform file: set them in ${platform.file}`);
  const paths = platform.spec.components.flatMap(({ chart, manifests }) => {
    const path = chart ?? manifests;
    return typeof path === "string" ? [platform.locate(path)] : [];
  });
  checkApart(flags.outputDir, paths);
  const lock = flags.updateLock ? "update" : flags.locked ? "frozen" : undefined;
  return buildPlatform(platform, { ...options, lock, operatorObjects: ownComponent, lint: lintRelease });
}

export async function runBuild(sources: string[], flags: BuildFlags): Promise<void> {
  const inFolder = sources.map((source) => join(source, "keelson.yaml")).find(readPlatform);
  if (inFolder) throw new Error(`${inFolder} is a platform file: name it, and not its folder`);
  checkApart(flags.outputDir, sources);
  const platform = sources.map(readPlatform).find(Boolean);
  if (platform && sources.length > 1)
    throw new Error(`${platform.file} is a platform file, so it must be the only source: list the others in it`);
  // Before the build, which may take long and write the lock file.
  if (!flags.force && existsSync(flags.outputDir) && readdirSync(flags.outputDir).length > 0)
    throw new Error(`${flags.outputDir} is not empty; name another folder, or replace a release with --force`);
  const images = byName(flags.image);
  if ("" in images) throw new Error("--image takes NAME=IMAGE");
  const registry = await registryOptions(flags);
  const options: CommonOptions = {
    version: flags.version,
    images,
    ignoredImages: flags.ignoreImage,
    registry,
    resolveDigest: flags.pin ? (image) => resolveDigest(image, registry) : undefined,
    previous: flags.previous,
    channels: flags.channel,
    url: flags.url,
    flatInstall: flags.flatInstall,
  };
  const built = platform ? fromPlatform(platform, flags, options) : fromComponents(sources, flags, options);
  const { files, warnings, lockFile } = await built;
  printWarnings(warnings);
  if (lockFile) say(`Wrote ${lockFile}`);
  writeReleaseFolder(flags.outputDir, files, { replace: flags.force });
  say(`Wrote release ${flags.version} to ${flags.outputDir} (${files.size} files)`);
}
