// Releases as a platform team makes them, for the tests on real nodes.
import { join } from "node:path";
import { loadAll } from "js-yaml";
import { toYaml } from "../../src/yaml/parse.ts";
import { keelson } from "./cli.ts";
import { scratchFolder, writeFiles } from "./releases.ts";
import { cosignKey } from "./signing.ts";

const key = cosignKey();
/** What `keelson install` needs for these releases. */
export const trustFlags = ["--plain-http", `--trusted-key=${key.publicKeyFile}`];

/** The output of a command that must succeed. */
export async function run(...args: string[]): Promise<string> {
  const { code, stdout, stderr } = await keelson(args);
  if (code !== 0) throw new Error(`keelson ${args.join(" ")}:\n${stdout}${stderr}`);
  return stdout.trim();
}

export async function keelsonComponent(image: string, ...flags: string[]): Promise<any[]> {
  return loadAll(await run("install", "--print-component", `--image=${image}`, ...flags));
}

/** Builds, pushes and signs a release, and returns its image. The keys of `components` are like `50-shop`. */
export async function publish(registry: string, version: string, components: Record<string, object[]>) {
  const files = Object.entries(components).map(([name, objects]): [string, string] => [
    `${name}/all.yaml`,
    objects.map((object: any) => toYaml(object)).join("---\n"),
  ]);
  return buildAndPublish(registry, version, writeFiles(scratchFolder(), files));
}

/** The same from a folder of components, or a platform file. */
export async function buildAndPublish(registry: string, version: string, source: string) {
  const built = join(scratchFolder(), "release");
  await run("release", "build", source, `--version=${version}`, `--output-dir=${built}`, "--plain-http");
  const image = await run("release", "push", built, `${registry}/platform`, "--plain-http");
  await key.sign(image, { plainHttp: true });
  return image;
}
