import type { Command } from "commander";
import type { ClusterChoice } from "../../kube/credentials.ts";
import { withClusterOptions } from "../options/cluster.ts";

export function addGatherCommand(program: Command): void {
  withClusterOptions(program.command("gather"))
    .summary("Save what explain needs to an archive")
    .description('Save what "keelson explain --from" needs, with no Secret value, to a .tar.gz archive')
    .argument("[file]", "where to write it, or - for standard output (default: keelson-gather-<time>.tar.gz)")
    .action(async (file: string | undefined, options: ClusterChoice) =>
      (await import("./run.ts")).runGather(file, options),
    );
}
