import type { Command } from "commander";
import { lazy } from "../lazy.ts";

export function addSandboxCommand(program: Command): void {
  program
    .command("sandbox")
    .summary("Run a local etcd and kube-apiserver")
    .description("Run a local etcd and kube-apiserver until Ctrl-C, and print the path of their kubeconfig")
    .option("--kubernetes-version <version>", "such as 1.31 (default: any that is installed, or 1.34)")
    .option("--audit", "record every request in an audit log")
    .option("--play-workloads", "make workloads roll out, Jobs succeed and claims bind, without running a container")
    .option(
      "--no-play-operators",
      "with --play-workloads: leave ClusterOperators and custom resources to operators that you run",
    )
    .action(lazy(async () => (await import("./run.ts")).runSandbox));
}
