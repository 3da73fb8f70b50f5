import { readFile } from "node:fs/promises";
import { writeReleaseFolder } from "../../release/format/folder.ts";
import { withImagesFrom } from "../../release/format/relocate.ts";
import { openRelease } from "../../release/open.ts";
import { pushRelease } from "../../release/registry/push.ts";
import { parseSigningKey } from "../../release/signatures/private-key.ts";
import { signRelease } from "../../release/signatures/sign.ts";
import { type RegistryFlags, registryOptions } from "../options/registry.ts";
import { printToStderr, say } from "../output.ts";

export async function runPush(source: string, target: string, flags: RegistryFlags & { base?: string }): Promise<void> {
  const options = { ...(await registryOptions(flags)), base: flags.base };
  const { version, digest, image } = await pushRelease(source, target, options);
  printToStderr(`Published ${version} with the digest ${digest}`);
  say(image);
}

export async function runExtract(source: string, folder: string, flags: RegistryFlags): Promise<void> {
  const opened = await openRelease(source, await registryOptions(flags));
  const files = withImagesFrom(opened.files, undefined);
  writeReleaseFolder(folder, files);
  say(`Wrote ${files.size} files to ${folder}`);
}

export async function runSign(source: string, flags: RegistryFlags & { key: string }): Promise<void> {
  const key = parseSigningKey(await readKey(flags.key), process.env["COSIGN_PASSWORD"]);
  console.log(`Signed ${await signRelease(source, key, await registryOptions(flags))}`);
}

async function readKey(location: string): Promise<string> {
  // The error for a missing file would quote it.
  if (location.includes("-----BEGIN")) throw new Error("--key takes a file or env://NAME, not the key itself");
  const [, variable] = /^env:\/\/(.*)$/.exec(location) ?? [];
  const text = variable === undefined ? await readFile(location, "utf8") : process.env[variable];
  if (text === undefined) throw new Error(`the variable ${variable} is not set`);
  return text;
}
