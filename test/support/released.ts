import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { scratchFolder } from "./releases.ts";

const releasedCommit = "ec00e4c";
const root = fileURLToPath(new URL("../..", import.meta.url));

/** Copies these paths of the released commit, or all of it, into a new folder. */
export function releasedFiles(...paths: string[]): string {
  const dir = scratchFolder();
  const archive = execFileSync("git", ["archive", releasedCommit, ...paths], { cwd: root, maxBuffer: 2 ** 28 });
  execFileSync("tar", ["-x"], { cwd: dir, input: archive });
  return dir;
}

/** Builds the released Keelson from this repository's history and its own dependencies, and returns the path of its command. */
export function buildReleased(): string {
  const dir = releasedFiles();
  execFileSync("npm", ["ci", "--ignore-scripts", "--prefer-offline", "--no-audit", "--silent"], { cwd: dir });
  execFileSync(process.execPath, ["scripts/build.js"], { cwd: dir });
  return join(dir, "dist/keelson.js");
}
