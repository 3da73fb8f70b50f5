import { type Command, InvalidArgumentError, Option } from "commander";
import { addChannelCommands } from "../channels/commands.ts";
import { lazy } from "../lazy.ts";
import { outputOption } from "../output.ts";
import { profileOption } from "../options/profile.ts";
import { withRegistryOptions } from "../options/registry.ts";
import { commaList, repeated } from "../options/values.ts";
import { addTestCommand } from "../rehearsal/command.ts";
import { withExitCodes } from "../exit-codes.ts";

const releaseArgument = "a folder, a file or an image";
const componentHelp =
  "a platform file; or components, each a folder or file named [LEVEL-]NAME, a folder of those, or [LEVEL-]NAME=PATH (- reads standard input)";
const gatesHelp = "the enabled gates (default: those the release lists for the feature set)";

function architectureList(text: string, earlier?: string[]): string[] {
  const names = commaList(text, earlier).map((name) => name.replace(/^linux\//, ""));
  if (names.length > 0 && names.every((name) => /^[a-z0-9]+$/.test(name))) return [...new Set(names)].toSorted();
  throw new InvalidArgumentError("Expected architectures such as amd64,arm64, with no variant.");
}

export function addReleaseCommands(program: Command): void {
  const release = program.command("release").description("Build, inspect and publish releases");

  release
    .command("build")
    .description("Turn a platform file, or folders of manifests, into a release")
    .argument("<source...>", componentHelp)
    .requiredOption("--version <version>", "the release's version, which replaces 0.0.1-snapshot")
    .requiredOption("--output-dir <folder>", "a folder that is new or empty")
    .option("--force", "replace a release that is in the output folder")
    .option("--image <name=image>", "use this image for the one with that name or repository (repeatable)", commaList)
    .option("--ignore-image <text>", "leave alone a text that only looks like an image (repeatable)", commaList)
    .option("--no-pin", "leave images as they are written, and ask no registry")
    .option("--update-lock", "download a platform's remote charts again, and pin what they are now")
    .addOption(new Option("--locked", "refuse a remote chart that the lock file does not pin").conflicts("updateLock"))
    .option("--flat-install", "install every run level at once, for operators that need each other")
    .option("--namespace <[component=]name>", "for namespaced objects that name none (repeatable)", commaList)
    .option("--profile <names>", "for objects that name none (default: self-managed-high-availability)", commaList)
    .option("--previous <versions>", "the versions that can update to this one", commaList)
    .option("--channel <names>", "the channels that this release is in", commaList)
    .option("--url <url>", "the release notes")
    .action(lazy(async () => (await import("./build.ts")).runBuild));

  withExitCodes(release.command("lint"), "it finds no error", "it finds one")
    .description("Find what would hurt in an install or update")
    .argument("<release>", releaseArgument)
    .addOption(outputOption())
    .addOption(profileOption())
    .action(lazy(async () => (await import("./lint.ts")).runLint));

  addTestCommand(release, releaseArgument);

  release
    .command("info")
    .description("Show a release's version, and the manifests that a cluster would get")
    .argument("<release>", releaseArgument)
    .addOption(outputOption())
    .option("--manifests", "list every manifest, instead of the components")
    .addOption(profileOption())
    .option("--exclude <id>", "leave out what is marked exclude.release.openshift.io/<id>")
    .option("--feature-set <name>", "the feature set (default: Default)")
    .option("--feature-gates <names>", gatesHelp, commaList)
    .option("--capabilities <names>", "the enabled capabilities, or a baseline such as None (default: all)", commaList)
    .action(lazy(async () => (await import("./info.ts")).runInfo));

  release
    .command("push")
    .summary("Publish a release to a registry or a file")
    .description("Publish or copy a release, and print where it is. A copy keeps its digest and signatures.")
    .argument("<release>", releaseArgument)
    .argument("<target>", "an image (the tag defaults to the version), or a file ending in .tar")
    .option("--base <image>", "put the release on top of this image, so that it can also be run")
    .option("--with-images", "copy the images that the release runs too (default: if the source has copies of them)")
    .addOption(new Option("--without-images", "copy the release alone").conflicts(["withImages", "since"]))
    .option("--since <release>", "copy the images, but no layer that came with this release (repeatable)", repeated)
    .option(
      "--arch <name>",
      "copy images only for these architectures (comma list, repeatable; default: all)",
      architectureList,
    )
    .action(lazy(async () => (await import("./publish.ts")).runPush));

  release
    .command("extract")
    .description("Write a release's files to a folder")
    .argument("<release>", "a file or an image")
    .argument("<folder>", "a folder that is new or empty")
    .action(lazy(async () => (await import("./publish.ts")).runExtract));

  release
    .command("sign")
    .summary("Sign a release with a cosign key")
    .description("Sign a release with a cosign key, whose password is read from COSIGN_PASSWORD")
    .argument("<release>", "a file or an image")
    .requiredOption("--key <file>", "the private key, or env://NAME to read it from a variable")
    .action(lazy(async () => (await import("./publish.ts")).runSign));

  for (const command of release.commands) withRegistryOptions(command);
  addChannelCommands(release);
}
