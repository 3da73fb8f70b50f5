import { existsSync, mkdirSync, renameSync, rmSync, statSync } from "node:fs";
import { utimes } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createWorkspace, type Workspace } from "./workspace.ts";

const heartbeatMs = 1000;
const abandonedAfterMs = 15_000;

/**
 * Fills the folder `target` unless `inspect` finds it complete, and returns what `inspect` found. The folder appears
 * whole or not at all, by a rename. The lock only spares concurrent callers the same download.
 */
export async function installOnce<Found>(
  target: string,
  inspect: (prefix: string) => Found | undefined,
  onProgress: (line: string) => void,
  install: (workspace: Workspace, prefix: string) => Promise<void>,
): Promise<Found> {
  mkdirSync(dirname(target), { recursive: true });
  const unlock = await lock(`${target}.lock`, () => onProgress("Waiting for another process to install the servers"));
  try {
    if (!inspect(target)) await fill();
  } finally {
    unlock();
  }
  const found = inspect(target);
  if (!found) throw new Error(`${target} is incomplete`);
  return found;

  async function fill(): Promise<void> {
    const workspace = createWorkspace(`${target}.partial-`);
    try {
      const prefix = join(workspace.dir, "prefix");
      await install(workspace, prefix);
      if (!inspect(prefix)) throw new Error("the download does not hold both programs");
      if (existsSync(target) && !inspect(target)) renameSync(target, join(workspace.dir, "damaged"));
      renameSync(prefix, target);
    } catch (error) {
      if (!inspect(target)) throw error;
    } finally {
      await workspace.close();
    }
  }
}

/** The holder keeps touching the lock, so that one left by a killed process is told by its age. */
async function lock(path: string, onWait: () => void): Promise<() => void> {
  const remove = (): void => rmSync(path, { recursive: true, force: true });
  for (let tries = 0; !claim(path); tries++) {
    if (tries === 0) onWait();
    const touched = statSync(path, { throwIfNoEntry: false })?.mtimeMs;
    if (touched !== undefined && Math.abs(Date.now() - touched) > abandonedAfterMs) remove();
    else await sleep(100);
  }
  const heartbeat = setInterval(() => void utimes(path, new Date(), new Date()).catch(() => {}), heartbeatMs);
  return () => {
    clearInterval(heartbeat);
    remove();
  };
}

function claim(path: string): boolean {
  try {
    mkdirSync(path);
    return true;
  } catch (error) {
    if (error instanceof Error && "code" in error && error.code === "EEXIST") return false;
    throw error;
  }
}
