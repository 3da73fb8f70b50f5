import { readFile } from "node:fs/promises";
import { setFlagsFromString } from "node:v8";
import { printable } from "../../api/text.ts";
import { writeReleaseFolder } from "../../release/format/folder.ts";
import { withImagesFrom } from "../../release/format/relocate.ts";
import { openRelease } from "../../release/open.ts";
import { pushRelease } from "../../release/registry/push.ts";
import { parseSigningKey } from "../../release/signatures/private-key.ts";
import { signRelease } from "../../release/signatures/sign.ts";
import { type RegistryFlags, registryOptions } from "../options/registry.ts";
import { paint, printToStderr, say } from "../output.ts";
import { formatBytes, showProgress } from "./progress.ts";

interface PushFlags extends Omit<RegistryFlags, "arch"> {
  base?: string;
  withImages?: boolean;
  withoutImages?: boolean;
  since?: string[];
  arch?: string[];
}

export async function runPush(source: string, target: string, { arch, ...flags }: PushFlags): Promise<void> {
  // Optimising the WebAssembly of undici's HTTP parser costs time and memory, and large bodies gain nothing from it.
  setFlagsFromString("--liftoff-only");
  const progress = showProgress(process.stderr);
  const { version, digest, image, images } = await pushRelease(source, target, {
    ...(await registryOptions(flags)),
    base: flags.base,
    withImages: flags.withoutImages ? false : flags.withImages,
    since: flags.since,
    architectures: arch,
    onProgress: progress.update,
    onWarning: (message) => console.error(`${paint("yellow", "warning", process.stderr)}: ${printable(message)}`),
  }).finally(progress.clear);
  if (images) {
    const { count, architectures, leftOutBytes } = images;
    const { bytes = 0, reusedBytes = 0 } = progress.latest() ?? {};
    const sizes = [
      `${formatBytes(bytes - reusedBytes)} transferred`,
      reusedBytes > 0 && `${formatBytes(reusedBytes)} already there`,
      leftOutBytes > 0 && `${formatBytes(leftOutBytes)} left out`,
    ];
    const what = `${count} ${count === 1 ? "image" : "images"} for ${architectures?.join(", ") ?? "every architecture"}`;
    printToStderr(`Copied ${what}: ${sizes.filter(Boolean).join(", ")}`);
  }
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
