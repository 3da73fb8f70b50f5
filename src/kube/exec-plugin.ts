import { spawn } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";
import { text as readText } from "node:stream/consumers";
import { isatty } from "node:tty";
import * as z from "zod";
import { type Json, tryParseJson } from "../api/json.ts";
import { codeOf, messageOf, truncate } from "../api/text.ts";
import { parseWith } from "../api/validation.ts";
import { startDeadline } from "./deadline.ts";

export const execSchema = z.object({
  apiVersion: z.string(),
  command: z.string().min(1),
  args: z.array(z.string()).nullish(),
  env: z.array(z.object({ name: z.string(), value: z.string() })).nullish(),
  provideClusterInfo: z.boolean().nullish(),
  interactiveMode: z.enum(["Never", "IfAvailable", "Always"]).nullish(),
  installHint: z.string().nullish(),
});

const execCredentialSchema = z.object({
  status: z.object({
    token: z.string().nullish(),
    clientCertificateData: z.string().nullish(),
    clientKeyData: z.string().nullish(),
    expirationTimestamp: z.string().nullish(),
  }),
});

type Exec = z.infer<typeof execSchema>;
export type PluginCredentials = { authorization?: string; cert?: string; key?: string };
/**
 * `cluster` is passed on if `provideClusterInfo` is set. `rejected` means that the last credentials got a 401. A plugin
 * that is `detached` can neither read from the terminal nor write to it.
 */
export type Plugin = (
  cluster: Json,
  rejected: boolean,
  signal?: AbortSignal,
  detached?: boolean,
) => Promise<PluginCredentials>;

/** Longer than a device code lasts. kubectl has no limit, but an operator must recover from a plugin that hangs. */
const timeoutMs = 20 * 60_000;

/** Runs the plugin, and caches its credentials until they expire or are rejected. */
export function execPlugin(exec: Exec, folder: string): Plugin {
  let cached: { issued: PluginCredentials; expires: number } | undefined;
  return async (cluster, rejected, signal, detached = false) => {
    if (cached && !rejected && Date.now() < cached.expires) return cached.issued;
    cached = undefined;
    const output = await run(exec, folder, cluster, signal, detached);
    const { status } = parseWith(execCredentialSchema, tryParseJson(output), `the ExecCredential from ${exec.command}`);
    const { token, clientCertificateData: cert, clientKeyData: key, expirationTimestamp } = status;
    if (!token && !(cert && key)) throw new Error(`${exec.command} gave neither a token nor a certificate and key`);
    const issued = { ...(token && { authorization: `Bearer ${token}` }), ...(cert && key && { cert, key }) };
    cached = { issued, expires: expirationTimestamp ? Date.parse(expirationTimestamp) : Infinity };
    return issued;
  };
}

async function run(
  exec: Exec,
  folder: string,
  cluster: Json,
  cancel: AbortSignal | undefined,
  detached: boolean,
): Promise<string> {
  const interactive = !detached && exec.interactiveMode !== "Never" && isatty(0);
  if (exec.interactiveMode === "Always" && !interactive)
    throw new Error(`${exec.command} has interactiveMode Always, and standard input is not a terminal`);
  const spec = { interactive, cluster: exec.provideClusterInfo ? cluster : undefined };
  const env = {
    ...process.env,
    ...Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, value])),
    KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion: exec.apiVersion, kind: "ExecCredential", spec }),
  };
  const program = /[/\\]/.test(exec.command) ? resolve(folder, exec.command) : exec.command;
  const { signal, release } = startDeadline(timeoutMs, cancel, "gave no answer in");
  // As under kubectl, the plugin writes its prompts and errors straight to standard error.
  const child = spawn(program, exec.args ?? [], {
    env,
    signal,
    killSignal: "SIGKILL",
    stdio: [interactive ? "inherit" : "ignore", "pipe", detached ? "ignore" : "inherit"],
  });
  try {
    const [output] = await Promise.all([readText(child.stdout), once(child, "close")]);
    if (child.exitCode !== 0) throw new Error(`failed (${child.exitCode ?? child.signalCode})`);
    return output;
  } catch (error) {
    const hint = truncate(exec.installHint?.trim() ?? "", 1000);
    const missing = `is not installed${hint && `: ${hint}`}`;
    const failure = codeOf(error) === "ENOENT" ? missing : messageOf(signal.aborted ? signal.reason : error);
    // oxlint-disable-next-line preserve-caught-error -- Node's error holds the arguments, which may be secret
    throw new Error(`${exec.command} ${failure}`);
  } finally {
    // A process that the plugin started may still hold the pipe.
    child.stdout.destroy();
    release();
  }
}
