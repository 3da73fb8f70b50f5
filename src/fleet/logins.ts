// Credential plugins are made for one cluster at a time. This runs them for many.
import { dirname } from "node:path";
import { isatty } from "node:tty";
import { credentialPlugin } from "../kube/auth-plugins.ts";
import { startDeadline } from "../kube/deadline.ts";
import type { Plugin, PluginCredentials } from "../kube/exec-plugin.ts";
import { createLimit } from "./limit.ts";

const maxAtOnce = 8;
/** For someone to answer a prompt. */
const promptTimeoutMs = 120_000;
/** For this long, the outcome of a login stands for every cluster that shares it. */
const reuseMs = 10_000;

/** The runs of one program. `hangs` counts the timeouts in a row, of which the last was at `hungAt`. */
type Program = { first?: Promise<unknown>; hangs: number; hungAt: number };
type Run = (signal: AbortSignal, detached: boolean) => Promise<PluginCredentials>;

/**
 * A `credentialPlugin` for a fleet. Equal logins are shared. The first run of each program goes alone and has the
 * terminal, so that someone can sign in once. The rest run a few at a time, without it.
 */
export function sharedLogins(timeoutMs: number): typeof credentialPlugin {
  const [terminal, background] = [createLimit(1), createLimit(maxAtOnce)];
  const programs = new Map<string, Program>();
  const plugins = new Map<string, Plugin>();

  async function inTurn(
    name: string,
    alwaysPrompts: boolean,
    cancel: AbortSignal | undefined,
    run: Run,
  ): ReturnType<Run> {
    const program = programs.get(name) ?? { hangs: 0, hungAt: 0 };
    programs.set(name, program);
    const [queuedAt, { first }] = [performance.now(), program];
    const detached = first !== undefined && !alwaysPrompts;
    const mayPrompt = !detached && isatty(0);
    const start = async (): Promise<PluginCredentials> => {
      cancel?.throwIfAborted();
      if (program.hangs >= maxAtOnce && program.hungAt > queuedAt)
        throw new Error(`${name} was not run, since it gave no answer for other clusters`);
      const { signal, release } = startDeadline(mayPrompt ? promptTimeoutMs : timeoutMs, cancel, "gave no answer in");
      return run(signal, detached).finally(() => {
        release();
        if (!signal.aborted) program.hangs = 0;
        else if (!cancel?.aborted) [program.hangs, program.hungAt] = [program.hangs + 1, performance.now()];
      });
    };
    if (first) await first;
    const outcome = (mayPrompt ? terminal : background)(start);
    program.first ??= outcome.catch(() => {});
    return outcome;
  }

  function share(plugin: Plugin, name: string, alwaysPrompts: boolean): Plugin {
    const oneAtATime = createLimit(1);
    let last: { outcome: Promise<PluginCredentials>; at: number } | undefined;
    return (cluster, rejected, cancel) =>
      oneAtATime(async () => {
        if (last && performance.now() - last.at < reuseMs) return last.outcome;
        const run: Run = (signal, detached) => plugin(cluster, rejected, signal, detached);
        const outcome = inTurn(name, alwaysPrompts, cancel, run);
        return outcome.finally(() => (last = cancel?.aborted ? undefined : { outcome, at: performance.now() }));
      });
  }

  return (user, file, name) => {
    const { exec } = user;
    const plugin = credentialPlugin(user, file, name);
    if (!plugin) return undefined;
    return (cluster, rejected, cancel) => {
      const key = JSON.stringify(exec ? [exec, dirname(file), exec.provideClusterInfo && cluster] : [file, name]);
      const shared = plugins.get(key) ?? share(plugin, exec?.command ?? "oidc", exec?.interactiveMode === "Always");
      plugins.set(key, shared);
      return shared(cluster, rejected, cancel);
    };
  };
}
