import { execFile } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { keelsonPath } from "./cli.ts";
import { scratchFolder } from "./releases.ts";

/** The lines that a shell prints, with the built command on its path. */
export async function inShell(shell: string, args: string[]): Promise<string[]> {
  const home = scratchFolder();
  symlinkSync(keelsonPath, join(home, "keelson"));
  const env = { ...process.env, HOME: home, PATH: `${home}:${process.env["PATH"]}` };
  const { stdout } = await promisify(execFile)(shell, args, { env, cwd: home }).catch((error) => {
    throw error.code === "ENOENT" ? new Error(`this test needs ${shell} on the PATH`) : error;
  });
  return stdout.split(/\r?\n/).filter(Boolean);
}
