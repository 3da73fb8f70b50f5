import { mkdtempSync, rmSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Command, Option } from "commander";
import { table } from "../src/cli/output.ts";
import { benchAddons } from "./addons.ts";
import { type Arena, inArena, type Releases } from "./arena.ts";
import { floorSeconds, kubectlSeconds } from "./baselines.ts";
import { benchBuild } from "./build.ts";
import { benchChildren } from "./children.ts";
import { benchCommands } from "./commands.ts";
import { benchCopy } from "./copy.ts";
import { benchDiff } from "./diff.ts";
import { benchFeatures } from "./features/suite.ts";
import { benchFleet } from "./fleet.ts";
import { generateRelease } from "./generate.ts";
import { benchLimits } from "./limits.ts";
import { loadPayload } from "./prepare.ts";
import { median, type Result } from "./result.ts";
import * as scenario from "./scenarios.ts";
import { benchSdk } from "./sdk.ts";
import { benchStaticPods } from "./static-pods.ts";
import { benchUpdates } from "./updates.ts";

type Flags = {
  release?: string;
  target?: string;
  manifests: number;
  peer?: string;
  kubectl?: boolean;
  runs: number;
  idle: number;
  unrelated: number;
  owners: number;
  only: string[];
  platform: string;
  nextPlatform: string;
};

const suites = [
  "engine",
  "commands",
  "updates",
  "sdk",
  "children",
  "static-pods",
  "limits",
  "build",
  "fleet",
  "copy",
  "features",
  "addons",
];
const flags = new Command("npm run bench --")
  .option("--release <dir>", "the release to install (default: a generated one)")
  .option("--target <dir>", "the release to update to")
  .option("--manifests <count>", "the size of the generated release", Number, 800)
  .option("--peer <path>", "another operator's binary, to measure beside ours")
  .option("--kubectl", "also time kubectl apply --server-side")
  .option("--runs <count>", "how many runs to take the median of", Number, 1)
  .option("--idle <seconds>", "how long to watch an idle operator", Number, 60)
  .option("--unrelated <count>", "how many other ConfigMaps and Secrets the cluster holds", Number, 0)
  .option("--owners <count>", "how many custom objects, with two children each", Number, 5000)
  .option("--platform <file>", "the platform file to build and install", "../shared/addons/a/keelson.yaml")
  .option("--next-platform <file>", "the platform file to update to", "../shared/addons/b/keelson.yaml")
  .addOption(new Option("--only <suite...>", "what to measure").choices(suites).default(suites))
  .parse()
  .opts<Flags>();

const keelson = [process.execPath, fileURLToPath(new URL("../dist/keelson.js", import.meta.url))];
/** Every figure of every run, by row and then by column. */
const figures = new Map<string, { unit: string; columns: Map<string, number[]> }>();

function record(column: string, results: Result[]): void {
  for (const { name, value, unit } of results) {
    const row = figures.get(name) ?? { unit, columns: new Map<string, number[]>() };
    figures.set(name, row);
    row.columns.set(column, [...(row.columns.get(column) ?? []), value]);
    console.error(`${column}: ${name}: ${Number(value.toPrecision(3))} ${unit}`);
  }
}

async function measure(column: string, arena: Arena): Promise<void> {
  await scenario.addUnrelated(arena, flags.unrelated);
  record(column, await scenario.install(arena));
  if (column === "keelson" && flags.only.includes("commands")) {
    record(column, await benchCommands(arena.sandbox.kubeconfig));
    record(column, await benchDiff(arena.sandbox.kubeconfig, arena.to.dir));
  }
  record(column, await scenario.update(arena));
  record(column, await scenario.idle(arena, flags.idle));
  const { edit, deleteDefinition, deleteMany, deleteDefinitionAfterOutage, restart } = scenario;
  for (const play of [edit, deleteDefinition, deleteMany, deleteDefinitionAfterOutage, restart])
    record(column, await play(arena));
}

async function measureEngine(releases: Releases): Promise<void> {
  record("floor", [{ name: "install", value: await inArena(releases, [], floorSeconds), unit: "s" }]);
  if (flags.kubectl)
    record("kubectl", [{ name: "install", value: await inArena(releases, [], kubectlSeconds), unit: "s" }]);
  await inArena(releases, keelson, (arena) => measure("keelson", arena));
  if (flags.peer) await inArena(releases, [flags.peer], (arena) => measure("peer", arena));
}

function report(): string {
  const columns = [...new Set(["keelson", ...[...figures.values()].flatMap((row) => [...row.columns.keys()])])];
  const rows = [...figures].map(([name, { unit, columns: values }]) => {
    const ours = median(values.get("keelson") ?? []);
    const cell = (column: string): string => {
      const value = median(values.get(column) ?? []);
      const ratio = column !== "keelson" && value > 0 ? ` (ours: ${Number((ours / value).toPrecision(3))}×)` : "";
      return Number.isNaN(value) ? "" : `${Number(value.toPrecision(3))} ${unit}${ratio}`;
    };
    return [name, ...columns.map(cell)];
  });
  return `${table(["", ...columns], rows)}\n\nMedian of ${flags.runs}, on ${cpus().length} × ${cpus()[0]?.model}, Node ${process.versions.node}.`;
}

if (Boolean(flags.release) !== Boolean(flags.target)) throw new Error("give both --release and --target, or neither");
const scratch = mkdtempSync(join(tmpdir(), "keelson-bench-"));
try {
  const payload = (dir: string | undefined, version: string) =>
    loadPayload(dir ?? generateRelease(join(scratch, version), version, flags.manifests));
  const releases = { from: await payload(flags.release, "1.0.0"), to: await payload(flags.target, "1.1.0") };
  for (let run = 0; run < flags.runs; run++) {
    if (flags.only.includes("engine") || flags.only.includes("commands")) await measureEngine(releases);
    if (flags.only.includes("updates"))
      record("keelson", await benchUpdates(flags.idle, { from: releases.from.dir, to: releases.to.dir }));
    if (flags.only.includes("sdk")) record("keelson", await benchSdk());
    if (flags.only.includes("children")) record("keelson", await benchChildren(flags.owners, flags.idle));
    if (flags.only.includes("static-pods")) record("keelson", await benchStaticPods());
    if (flags.only.includes("build")) record("keelson", benchBuild(keelson, flags.platform, scratch));
    if (flags.only.includes("addons")) await benchAddons(keelson, flags.platform, flags.nextPlatform, scratch, record);
    if (flags.only.includes("fleet")) record("keelson", await benchFleet(keelson, releases, scratch));
    if (flags.only.includes("copy")) record("keelson", await benchCopy());
    if (flags.only.includes("features")) record("keelson", await benchFeatures(keelson, scratch));
    if (flags.only.includes("limits")) record("keelson", await benchLimits(releases.to.dir, scratch));
  }
  console.log(report());
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
