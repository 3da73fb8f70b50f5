import { join } from "node:path";
import { ownComponent } from "../../src/cli/install/component.ts";
import { parseRelease } from "../../src/release/format/parse.ts";
import { bodyOf, describeProblem } from "../../src/release/format/release.ts";
import { buildPlatform } from "../../src/release/platform/build.ts";
import { readPlatform } from "../../src/release/platform/file.ts";
import { lintRelease } from "../../src/rollout/plan/lint.ts";
import { toYaml } from "../../src/yaml/parse.ts";
import { scratchFolder, writeFiles } from "./releases.ts";

export const platformHeader = "apiVersion: keelson.dev/v1\nkind: Platform\n";

/** A folder with `keelson.yaml`, from its fields or the text after its header, and other files. */
export function writePlatform(spec: object | string, files: Record<string, string | object[]> = {}) {
  const contents = Object.entries(files).map(([name, content]): [string, string] => [
    name,
    typeof content === "string" ? content : content.map(toYaml).join("---\n"),
  ]);
  const text = platformHeader + (typeof spec === "string" ? spec : toYaml(spec));
  return writeFiles(scratchFolder(), [["keelson.yaml", text], ...contents]);
}

/** Builds the platform in `dir`. Paths in warnings and errors are relative to it. */
export async function buildPlatformIn(dir: string, options: object = {}) {
  const relative = (text: string) => text.replaceAll(`${dir}/`, "");
  try {
    const defaults = { version: "1.0.0", operatorObjects: ownComponent, lint: lintRelease };
    const built = await buildPlatform(readPlatform(join(dir, "keelson.yaml"))!, { ...defaults, ...options });
    const release = (profile?: string) => parseRelease(built.files, { image: "", profile });
    return {
      ...built,
      release,
      warnings: built.warnings.map(describeProblem).map(relative),
      keys: (profile?: string) => release(profile).manifests.map(({ component, key }) => `${component}: ${key}`),
      body: (key: string, profile?: string): any => bodyOf(release(profile).manifests.find((one) => one.key === key)!),
    };
  } catch (error: any) {
    throw new Error(relative(error.message), { cause: error });
  }
}

export const buildFromPlatform = (spec: object | string, files?: Record<string, string | object[]>, options?: object) =>
  buildPlatformIn(writePlatform(spec, files), options);
