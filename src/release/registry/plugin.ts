// Runs a program that issues logins: a Docker credential helper, or a kubelet credential provider.
import { execFile } from "node:child_process";

type Invocation = { args: string[]; input: string; env?: NodeJS.ProcessEnv; signal?: AbortSignal };
/** `failure` completes a sentence about the program. It quotes none of the output, which may hold a secret. */
type Outcome = { stdout: string; failure?: string };

const timeoutSeconds = 60;

export function runPlugin(program: string, { args, input, env, signal }: Invocation): Promise<Outcome> {
  const options = { env, signal, timeout: timeoutSeconds * 1000, killSignal: "SIGKILL" } as const;
  return new Promise((resolve) => {
    const child = execFile(program, args, options, (error, stdout) => {
      if (!error) resolve({ stdout });
      else if (error.code === "ENOENT")
        resolve({ stdout, failure: program.includes("/") ? "cannot be run" : "is not on the PATH" });
      else if (error.killed) resolve({ stdout, failure: `gave no answer in ${timeoutSeconds} s` });
      else resolve({ stdout, failure: `failed (${error.code ?? error.signal})` });
    });
    child.stdin?.on("error", () => {}).end(input);
  });
}
