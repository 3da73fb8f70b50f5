import { Command, InvalidArgumentError, Option } from "commander";
import { graphAddressForms, isGraphAddress } from "../../release/channels/address.ts";
import { lazy } from "../lazy.ts";
import { withClusterOptions } from "../options/cluster.ts";
import { withRegistryOptions } from "../options/registry.ts";
import { commaList, repeated } from "../options/values.ts";

function positiveSeconds(text: string): number {
  const seconds = Number(text.replace(/s$/, ""));
  if (!(seconds > 0 && seconds < 86_400))
    throw new InvalidArgumentError("Expected a number of seconds, such as 30 or 0.5.");
  return seconds;
}

function verbosity(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("Expected a whole number, such as 2.");
  return Number(text);
}

/** Upstream's manifests write a boolean flag as `--flag=true` or `--flag=false`. */
function boolean(text: string): boolean {
  if (!/^(?:true|false)$/i.test(text)) throw new InvalidArgumentError("Expected true or false.");
  return text.toLowerCase() === "true";
}

function graphAddress(text: string): string {
  if (text && !isGraphAddress(text)) throw new InvalidArgumentError(`Expected ${graphAddressForms}.`);
  return text;
}

function httpUrl(text: string): string {
  if (text && !/^https?:$/.test(URL.parse(text)?.protocol ?? ""))
    throw new InvalidArgumentError("Expected an http or https URL.");
  return text;
}

/** These exist because upstream's Deployments pass them. They work, but are left out of `--help`. */
const upstreamFlags = new Command()
  .option("--always-enable-capabilities <names>", "capabilities to enable whatever the spec says", commaList)
  .option("--hypershift [bool]", 'let any client read metrics, and fill in _id="" in the queries of risks', boolean)
  .option("--metrics-namespace <name>", "the namespace of Prometheus's Service (default: openshift-monitoring)")
  .option("--metrics-service <name>", "the name of that Service (default: thanos-querier)")
  .option("--use-dns-for-services [bool]", "reach that Service by name, and not by its cluster IP", boolean)
  .addOption(new Option("--node-name <name>", "ignored, since Keelson runs nothing on its node").env("NODE_NAME"));

/** An image that adds a plugin sets the variables, so that the Deployment need not change. */
const providerFlags = [
  new Option(
    "--image-credential-provider-config <file>",
    "a CredentialProviderConfig, as for the kubelet: the plugins that issue registry logins",
  ).env("KEELSON_IMAGE_CREDENTIAL_PROVIDER_CONFIG"),
  new Option("--image-credential-provider-bin-dir <folder>", "the folder of those plugins").env(
    "KEELSON_IMAGE_CREDENTIAL_PROVIDER_BIN_DIR",
  ),
];

export function addStartCommand(program: Command): void {
  const resumeHelp = "in place of --release-image: continue with the release that the cluster has accepted";
  const command = program
    .command("start")
    .description("Run the operator: install a release, update it and repair it")
    .option("--release-image <image>", "the release to install, or to update to if the cluster has never had it")
    .addOption(new Option("--resume", resumeHelp).conflicts("releaseImage"))
    .option("--listen <address>", "where to serve health and metrics; empty to disable", "0.0.0.0:9099")
    .option("--probe-socket <path>", "also answer probes on this Unix socket, and wait if --listen is in use")
    .option("--serving-cert-file <file>", "serve HTTPS with this certificate, and check who reads the metrics")
    .option("--serving-key-file <file>", "its private key")
    .option("--tls-min-version <name>", "such as VersionTLS13 (default: the cluster's TLS profile)")
    .option("--tls-cipher-suites <names>", "IANA names (default: the cluster's TLS profile)", commaList)
    .option("--trusted-key <file>", "a public key that may sign releases (repeatable)", repeated)
    .option(
      "--update-service <url>",
      "the update graph's URL or oci://REPOSITORY, overriding spec.upstream",
      graphAddress,
    )
    .option("--enable-auto-update [bool]", "request the newest recommended update", boolean)
    .option("--metrics-url <url>", "the Prometheus that evaluates risks (default on OpenShift: its own)", httpUrl)
    .option("--metrics-ca-bundle-file <file>", "PEM certificates to trust for it")
    .option("--metrics-token-file <file>", "the bearer token to send to it")
    .option("--owner-references", "make ClusterVersion the owner of every object, as upstream does")
    .option("--takeover", "keep upstream's operator, which OpenShift releases contain, scaled to zero")
    .option("--lease-duration <seconds>", "how long a standby waits for a silent leader", positiveSeconds, 137)
    .option("--lease-renew-deadline <seconds>", "how long the leader writes without a renewal", positiveSeconds, 107)
    .option("--lease-retry-period <seconds>", "how often the leader renews", positiveSeconds, 26)
    .option("--v <level>", "verbosity; 4 and above logs every write", verbosity, 2)
    .addHelpText(
      "after",
      `
Environment:
  PAYLOAD_OVERRIDE    the folder that holds the release (default: / if it holds one, or else the image is pulled)
  CLUSTER_PROFILE     which manifests to include (default: self-managed-high-availability)
  EXCLUDE_MANIFESTS   the <id> of exclude.release.openshift.io/<id>
  CVO_NAMESPACE       the namespace of the lease (default: openshift-cluster-version)
  CVO_NAME            the name of the lease (default: version)`,
    );
  for (const option of upstreamFlags.options) command.addOption(option.hideHelp());
  withRegistryOptions(withClusterOptions(command), "none", "KEELSON_REGISTRY_CONFIG");
  for (const option of providerFlags) command.addOption(option);
  command.action(lazy(async () => (await import("./run.ts")).runStart));
}
