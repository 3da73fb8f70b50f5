// Follows what `keelson explain` says of a webhook or policy, in the cluster of `KUBECONFIG`.
import { vi } from "vitest";
import { keelson } from "./cli.ts";
import { inShell } from "./shell.ts";

const slowly = { timeout: 120_000, interval: 500 };

/** The finding about a webhook or policy, once there is one. */
export function explained(cause: string, name: string) {
  const find = async () =>
    JSON.parse((await keelson(["explain", "--output=json"])).stdout).findings.find(
      (finding) => finding.cause === cause && finding.title.includes(name),
    );
  return vi.waitUntil(find, slowly);
}

/** A finding's commands: those that get past the cause, and the last one, which restores it. */
export function commandsOf({ next }: any): [string, string] {
  const commands = next.filter((line) => line.startsWith("  "));
  return [commands.slice(0, -1).join("\n"), commands.at(-1)];
}

/** As the manual says, the commands are run again if Keelson undid the patch before it saw the exemption. */
export const runUntil = (script: string, holds: () => Promise<boolean>) =>
  vi.waitUntil(() => inShell("sh", ["-ec", script]).then(holds), slowly);
