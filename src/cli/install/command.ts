import { type Command, Option } from "commander";
import { lazy } from "../lazy.ts";
import { withClusterOptions } from "../options/cluster.ts";
import { profileOption } from "../options/profile.ts";
import { withRegistryOptions } from "../options/registry.ts";
import { commaList, milliseconds, repeated } from "../options/values.ts";
import { addValueOptions } from "../values/options.ts";

/** A takeover keeps ClusterVersion's spec, reads the cluster, and waits in order to undo a failure. */
const notWithTakeover = [
  "channel",
  "updateService",
  "signatureStore",
  "capabilities",
  "profile",
  "wait",
  "dryRun",
  "printComponent",
  "set",
  "values",
  "fromSecret",
];

export function addInstallCommand(program: Command): void {
  const takeover = new Option("--takeover", "replace OpenShift's own operator, at the release that the cluster runs");
  const command = program
    .command("install")
    .summary("Set a cluster up to run a release")
    .description("Put Keelson in a cluster, have it install a release, and follow its progress")
    .argument("[release]", "a folder, a file or an image")
    .option("--image <image>", 'Keelson\'s own image (default: the one that the release names "keelson")')
    .addOption(takeover.conflicts(notWithTakeover))
    .option("--allow-restart <object>", "let the takeover restart this kind/namespace/name (repeatable)", repeated)
    .option("--host-network", "run on the node's network, as a cluster with no pod network yet needs")
    .option("--trusted-key <file>", "a public key that may sign releases (repeatable)", repeated)
    .option("--signature-store <url>", "where OpenPGP signatures are published (repeatable)", repeated)
    .option("--pull-secret <file>", "logins to keep in the cluster, as a Docker config file")
    .option("--channel <name>", "the update channel")
    .option(
      "--update-service <url>",
      "the update graph: a URL, or oci://REPOSITORY (default: the release's repository)",
    )
    .option("--capabilities <names>", "enable these alone, separated by commas (default: all)", commaList)
    .addOption(profileOption())
    .option("--enable-auto-update", "have the operator request the newest recommended update")
    .option("--no-wait", "return once the operator is set up")
    .option("--timeout <duration>", "follow for no longer than this, such as 90s or 1h30m", milliseconds)
    .option("--dry-run", "print the YAML, and contact no cluster")
    .option("--print-component", "print the manifests by which a release updates Keelson itself");
  withRegistryOptions(withClusterOptions(addValueOptions(command))).action(
    lazy(async () => (await import("./run.ts")).runInstall),
  );

  withClusterOptions(program.command("uninstall"))
    .summary("Remove the operator")
    .description(
      "Remove the operator and its finalizers, and start OpenShift's own again. What the release installed stays",
    )
    .option("--no-hand-back", "leave OpenShift's own operator stopped")
    .option("--no-wait", "do not wait until that operator leads")
    .option("--timeout <duration>", "wait no longer than this for each step, such as 90s", milliseconds)
    .action(lazy(async () => (await import("./uninstall.ts")).runUninstall));
}
