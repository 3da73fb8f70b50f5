import { type Command, InvalidArgumentError, Option } from "commander";
import { withClusterOptions } from "../options/cluster.ts";
import { withRegistryOptions } from "../options/registry.ts";
import { commaList, repeated } from "../options/values.ts";
import type { StartFlags } from "./run.ts";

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

/** Upstream's manifests spell a switch as `--flag=true` or `--flag=false`. */
function truth(text: string): boolean {
  if (!/^(?:true|false)$/i.test(text)) throw new InvalidArgumentError("Expected true or false.");
  return text.toLowerCase() === "true";
}

function httpUrl(text: string): string {
  if (text && !/^https?:$/.test(URL.parse(text)?.protocol ?? ""))
    throw new InvalidArgumentError("Expected an http or https URL.");
  return text;
}

export function addStartCommand(program: Command): void {
  const command = program
    .command("start")
    .description("Run the operator: install a release, update it and repair it")
    .option("--release-image <image>", "the release that this process is started for")
    .addOption(
      new Option(
        "--resume",
        "in place of --release-image: go on with the release that the cluster has accepted",
      ).conflicts("releaseImage"),
    )
    .option("--listen <address>", "where to serve health and metrics; empty for nowhere", "0.0.0.0:9099")
    .option("--serving-cert-file <file>", "serve HTTPS with this certificate, and check who reads the metrics")
    .option("--serving-key-file <file>", "its private key")
    .option("--tls-min-version <name>", "such as VersionTLS13 (default: the cluster's TLS profile)")
    .option("--tls-cipher-suites <names>", "IANA names (default: the cluster's TLS profile)", commaList)
    .option("--always-enable-capabilities <names>", "capabilities to enable whatever the spec says", commaList)
    .option("--trusted-key <file>", "a public key that may sign releases (repeatable)", repeated)
    .option("--update-service <url>", "the update graph to ask, whatever spec.upstream says", httpUrl)
    .option("--enable-auto-update [bool]", "request the newest recommended update", truth)
    .option("--hypershift [bool]", 'let any client read metrics, and fill in _id="" in the queries of risks', truth)
    .option("--metrics-url <url>", "the Prometheus that evaluates risks (default on OpenShift: its own)", httpUrl)
    .option("--metrics-namespace <name>", "the namespace of its Service (default: openshift-monitoring)")
    .option("--metrics-service <name>", "its Service (default: thanos-querier)")
    .option("--metrics-ca-bundle-file <file>", "PEM certificates to trust for it")
    .option("--metrics-token-file <file>", "the bearer token to send to it")
    .option("--use-dns-for-services [bool]", "reach that Service by name, and not by its cluster IP", truth)
    .option("--owner-references", "make ClusterVersion the owner of every object, as upstream does")
    .option("--takeover", "hold upstream's operator, which OpenShift releases contain, at no replicas")
    .option("--lease-duration <seconds>", "how long a standby waits for a silent leader", positiveSeconds, 137)
    .option("--lease-renew-deadline <seconds>", "how long the leader writes without a renewal", positiveSeconds, 107)
    .option("--lease-retry-period <seconds>", "how often the leader renews", positiveSeconds, 26)
    .option("--v <level>", "verbosity; 4 and above logs every write", verbosity, 2)
    .addOption(
      new Option("--node-name <name>", "accepted for upstream's manifests; Keelson runs nothing on its node").env(
        "NODE_NAME",
      ),
    )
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
  withRegistryOptions(withClusterOptions(command), "none").action(async (flags: StartFlags) =>
    (await import("./run.ts")).runStart(flags),
  );
}
