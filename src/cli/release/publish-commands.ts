import type { Command } from "commander";
import { type RegistryFlags, withRegistryOptions } from "../options/registry.ts";

export function addPublishCommands(release: Command): void {
  const push = release
    .command("push")
    .summary("Publish a release to a registry or a file")
    .description("Publish or copy a release, and print where it is. A copy keeps its digest and signatures.")
    .argument("<release>", "a folder, a file or an image")
    .argument("<target>", "an image (the tag defaults to the version), or a file ending in .tar")
    .option("--base <image>", "put the release on top of this image, so that it can also be run");
  withRegistryOptions(push).action(async (source: string, target: string, flags: RegistryFlags & { base?: string }) =>
    (await import("./publish.ts")).runPush(source, target, flags),
  );

  const extract = release
    .command("extract")
    .description("Write a release's files to a folder")
    .argument("<release>", "a file or an image")
    .argument("<folder>", "a folder that is new or empty");
  withRegistryOptions(extract).action(async (source: string, folder: string, flags: RegistryFlags) =>
    (await import("./publish.ts")).runExtract(source, folder, flags),
  );

  const sign = release
    .command("sign")
    .summary("Sign a release with a cosign key")
    .description("Sign a release with a cosign key, whose password is read from COSIGN_PASSWORD")
    .argument("<release>", "a file or an image")
    .requiredOption("--key <file>", "the private key, or env://NAME to read it from a variable");
  withRegistryOptions(sign).action(async (source: string, flags: RegistryFlags & { key: string }) =>
    (await import("./publish.ts")).runSign(source, flags),
  );
}
