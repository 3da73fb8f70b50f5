import type { Command } from "commander";

export function addDemoCommand(program: Command): void {
  program
    .command("demo")
    .description("Install, update and repair an example release on a local API server")
    .option("--keep", "leave everything running until Ctrl-C, and print the kubeconfig")
    .action(async ({ keep = false }: { keep?: boolean }) => (await import("./run.ts")).runDemo(keep));
}
