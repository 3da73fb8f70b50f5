import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { writeReleaseFolder } from "../../release/format/folder.ts";
import { buildPlatform } from "../../release/platform/build.ts";
import { readPlatform } from "../../release/platform/file.ts";
import { ownComponent } from "../install/component.ts";

/** The package's `dist` folder, wherever it is installed. */
export const distFolder = dirname(createRequire(import.meta.url).resolve("keelson/sandbox"));

export const exampleOperators = ["database", "mirror", "importer"];
export const exampleFile = join(distFolder, "../examples/keelson.yaml");

/** Builds the example platform into a release under `parent`, and returns its folder. */
export async function buildExample(parent: string, version: string): Promise<string> {
  const platform = readPlatform(exampleFile);
  if (!platform) throw new Error(`${exampleFile} is missing`);
  const dir = join(parent, version);
  writeReleaseFolder(dir, (await buildPlatform(platform, { version, operatorObjects: ownComponent })).files);
  return dir;
}
