import { spawn } from "node:child_process";
import { closeSync, mkdtempSync, openSync, readFileSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";

/** A private folder and the programs that run in it. None of them outlives this process, however it ends. */
export interface Workspace {
  dir: string;
  run(program: string, args: string[], env: NodeJS.ProcessEnv): Child;
  /** Kills the programs and removes the folder. */
  close(): Promise<void>;
}

export interface Child {
  /** Settles when the program has ended, with how it did: "exited with code 1". */
  ended: Promise<{ ok: boolean; how: string }>;
  kill(signal?: NodeJS.Signals): Promise<void>;
  /** The last lines that it wrote. */
  tail(): string;
}

// Each line of input lists the live process groups. The input ends when we close it, or when we die.
const janitorScript = `
trap '' HUP INT TERM
while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done
rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }
`;

export function createWorkspace(prefix: string): Workspace {
  const dir = resolve(mkdtempSync(prefix));
  const janitor = spawn("/bin/sh", ["-c", janitorScript, "keelson-janitor", dir], {
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
    env: { PATH: `/usr/bin:/bin:${process.env.PATH ?? ""}` },
  });
  const swept = new Promise((done) => janitor.once("exit", done).once("error", done));
  // A janitor that someone killed must not take this process with it.
  janitor.stdin.on("error", () => {});
  const live = new Map<number, Child>();
  const report = (): boolean => janitor.stdin.write(`${[...live.keys()].join(" ")}\n`);
  let closing: Promise<void> | undefined;

  function run(program: string, args: string[], env: NodeJS.ProcessEnv): Child {
    if (closing) throw new Error("the sandbox has been stopped");
    const logPath = join(dir, `${basename(program)}.log`);
    const log = openSync(logPath, "a");
    const logStart = statSync(logPath).size;
    // In a group of its own, Ctrl-C reaches only us, and one signal ends whatever the program has started.
    const started = spawn(program, args, { cwd: dir, env, stdio: ["ignore", log, log], detached: true });
    closeSync(log);
    const { pid } = started;
    const child: Child = {
      ended: new Promise((done) => {
        started.once("error", (error) => done({ ok: false, how: `could not be run (${error.message})` }));
        started.once("exit", (code, signal) => {
          if (pid && live.delete(pid)) report();
          done({ ok: code === 0, how: signal ? `was ended by ${signal}` : `exited with code ${code}` });
        });
      }),
      async kill(signal = "SIGKILL") {
        if (pid && live.has(pid)) killGroup(pid, signal);
        await child.ended;
      },
      tail: () => (closing ? "" : lastLines(readFileSync(logPath).subarray(logStart))),
    };
    if (pid) live.set(pid, child);
    report();
    return child;
  }

  async function close(): Promise<void> {
    await Promise.all([...live.values()].map((child) => child.kill()));
    janitor.stdin.end();
    await swept;
  }

  return { dir, run, close: () => (closing ??= close()) };
}

function killGroup(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(-pid, signal);
  } catch {
    // It has just ended by itself.
  }
}

function lastLines(log: Buffer): string {
  return log.subarray(-4000).toString().trimEnd().split("\n").slice(-12).join("\n");
}
