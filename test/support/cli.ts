import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";

export const keelsonPath = fileURLToPath(new URL("../../dist/keelson.js", import.meta.url));

/** Runs the built command to its end. A non-zero exit is a result, not an error. */
export function keelson(args: string[], { env, cwd }: { env?: NodeJS.ProcessEnv; cwd?: string } = {}) {
  return new Promise<{ code: number; stdout: string; stderr: string }>((resolve) => {
    const options = { env: { ...process.env, ...env }, cwd, maxBuffer: 2 ** 28 };
    execFile(process.execPath, [keelsonPath, ...args], options, (error, stdout, stderr) =>
      resolve({ code: error ? Number(error.code ?? -1) : 0, stdout, stderr }),
    );
  });
}
