// A component of plain manifests, or a kustomization.
import { existsSync, readFileSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { setImmediate } from "node:timers/promises";
import { declaredImages } from "../build/images.ts";
import { imageList, otherToolFor } from "../build/sources.ts";
import { fileParser, reasonToIgnore, type ParsedFile } from "../format/documents.ts";
import { readFolders } from "../format/folder.ts";
import { checkFileSize } from "../format/limits.ts";
import type { Problem } from "../format/release.ts";
import { objectsOf, type BuildContext, type Rendered } from "./objects.ts";
import { throwIfAny } from "./problems.ts";

function existing({ platform }: BuildContext, path: string): string {
  const found = platform.locate(path);
  if (!existsSync(found)) throw new Error(`${found} does not exist`);
  return found;
}

export async function readManifests(context: BuildContext, path: string): Promise<Rendered> {
  const origin = existing(context, path);
  const parse = fileParser();
  const parsed = new Map<string, ParsedFile>();
  const stats = statSync(origin);
  if (!stats.isDirectory()) {
    checkFileSize(origin, stats.size);
    parsed.set("", parse(origin, readFileSync(origin), context.setVersion));
  }
  const files = stats.isDirectory() ? await readFolders(origin, [""]) : new Map<string, Uint8Array>();
  const tool = otherToolFor([...files.keys()]);
  if (tool) throw new Error(`${origin} holds input for \`${tool.command}\`; name it as \`${tool.field}\` instead`);
  for (const [name, bytes] of files) {
    const file = join(origin, name);
    const message = name === imageList ? undefined : reasonToIgnore(basename(name), bytes);
    if (message) context.warnings.push({ file, message });
    else parsed.set(name, parse(file, bytes, context.setVersion));
    // Helm's output is read, and its next run started, only between files.
    await setImmediate();
  }
  const problems: Problem[] = [];
  const objects = [...parsed].flatMap(([name, file]) => (name === imageList ? [] : objectsOf(file, problems)));
  const images = declaredImages({ parsed, origin }, problems);
  throwIfAny(problems);
  return { objects, images };
}

export async function readKustomization(context: BuildContext, path: string): Promise<Rendered> {
  const origin = existing(context, path);
  const { stdout } = await context.tools.run("kustomize", ["build", resolve(origin)]);
  const problems: Problem[] = [];
  const objects = objectsOf(fileParser()(origin, Buffer.from(stdout), context.setVersion), problems);
  throwIfAny(problems.map(({ file, message }) => ({ file, message })));
  return { objects: objects.map((object) => ({ ...object, line: 0 })) };
}
