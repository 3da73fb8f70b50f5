// Remote charts: from the cache if the lock file pins them, and else downloaded and pinned.
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { messageOf } from "../../api/text.ts";
import { digestOfBytes } from "../registry/digests.ts";
import type { RegistryOptions } from "../registry/options.ts";
import { chartDownloader } from "./download.ts";
import { describeChart, lockText, readLock, writeLock, type LockEntry } from "./lock.ts";
import type { RemoteChart } from "./schema.ts";

export type ChartOptions = {
  registry?: RegistryOptions;
  /** `update` pins every chart afresh. `frozen` refuses a chart that is not pinned, and never writes the file. */
  lock?: "update" | "frozen";
  cacheFolder?: string;
};

export class ChartCache {
  readonly #lockFile: string;
  readonly #mode: ChartOptions["lock"];
  readonly #folder: string;
  readonly #download: ReturnType<typeof chartDownloader>;
  readonly #locked: LockEntry[];
  readonly #used = new Map<string, Promise<LockEntry>>();

  constructor(lockFile: string, { registry = {}, lock, cacheFolder }: ChartOptions) {
    this.#lockFile = lockFile;
    this.#mode = lock;
    this.#folder = cacheFolder ?? resolve(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "keelson/charts");
    this.#download = chartDownloader(registry);
    this.#locked = lock === "update" ? [] : readLock(lockFile);
  }

  /** The path of the chart's archive. */
  async archiveOf({ repo, name, version }: RemoteChart): Promise<string> {
    if (/^\w+:\/\/[^/]*@/.test(repo))
      throw new Error("a repository's address cannot hold a login; give that with --registry-config");
    const chart = { repo: repo.replace(/\/+$/, ""), name, version };
    const key = describeChart(chart);
    const entry = this.#used.get(key) ?? this.#fetch(chart);
    this.#used.set(key, entry);
    try {
      return this.#pathOf((await entry).digest);
    } catch (error) {
      throw new Error(`${key}: ${messageOf(error)}`, { cause: error });
    }
  }

  /** Makes the lock file list the charts that were asked for. Returns its path if that changed it. */
  async saveLock(): Promise<string | undefined> {
    const entries = await Promise.all(this.#used.values());
    const isStale = this.#mode === "update" ? existsSync(this.#lockFile) : false;
    if (this.#mode === "frozen" || (!isStale && lockText(entries) === lockText(this.#locked))) return undefined;
    writeLock(this.#lockFile, entries);
    return this.#lockFile;
  }

  #pathOf(digest: string): string {
    return join(this.#folder, `${digest.replace(":", "-")}.tgz`);
  }

  #holds(digest: string): boolean {
    const path = this.#pathOf(digest);
    return existsSync(path) && digestOfBytes(readFileSync(path)) === digest;
  }

  async #fetch(chart: RemoteChart): Promise<LockEntry> {
    const locked = this.#locked.find((entry) => describeChart(entry) === describeChart(chart));
    if (locked && this.#holds(locked.digest)) return locked;
    if (!locked && this.#mode === "frozen")
      throw new Error(`${this.#lockFile} does not pin it; build without --locked`);
    const { bytes, version } = await this.#download({ ...chart, version: locked?.resolved ?? chart.version });
    const digest = digestOfBytes(bytes);
    if (locked && locked.digest !== digest) {
      const change = `it has changed: ${this.#lockFile} pins ${locked.digest}, and it is now ${digest}`;
      throw new Error(`${change}. If you trust the change, build with --update-lock`);
    }
    mkdirSync(this.#folder, { recursive: true });
    // Another build may be reading the same path.
    const staging = join(this.#folder, `.${randomUUID()}`);
    writeFileSync(staging, bytes);
    renameSync(staging, this.#pathOf(digest));
    return { ...chart, ...(version !== chart.version && { resolved: version }), digest };
  }
}
