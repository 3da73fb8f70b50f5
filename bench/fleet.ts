import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { numberAt, objectsAt, parseJson, replaceInStrings } from "../src/api/json.ts";
import { sleep } from "../src/kube/backoff.ts";
import { toYaml } from "../src/yaml/parse.ts";
import { type Arena, inArena, type Releases } from "./arena.ts";
import type { Result } from "./result.ts";

const contexts = 1_000;
const watchSeconds = 60;
/** Has the process print its own usage as it ends. Node's `maxRSS` could be the parent's, from before the `exec`. */
const reportUsage = `--import=data:text/javascript,${encodeURIComponent(`
  import { readFileSync } from "node:fs";
  process.on("exit", () => {
    const { user, system } = process.cpuUsage();
    const kiB = Number(/VmHWM:\\s*(\\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1]);
    console.error(JSON.stringify({ cpu: (user + system) / 1e6, peak: kiB / 1024 }));
  });`)}`;

/**
 * Each context has a cluster and a user of its own, copied from its sandbox's kubeconfig, and gets its own connection.
 * With `ownCertificates`, it logs in by certificate, and no two contexts have the same text, so none share a TLS context.
 */
function writeKubeconfig(arenas: Arena[], count: number, scratch: string, ownCertificates = false): string {
  const originals = arenas.map(({ sandbox }) =>
    readFileSync(ownCertificates ? sandbox.kubeconfigFor("admin", "certificate") : sandbox.kubeconfig, "utf8"),
  );
  const names = Array.from({ length: count }, (_, index) => `cluster-${String(index).padStart(4, "0")}`);
  const configs = names.map((name, index) =>
    replaceInStrings(parseJson(originals[index % arenas.length] ?? ""), (text) =>
      ownCertificates && text.startsWith(btoa("-----BEGIN").slice(0, 12)) ? btoa(`${name}\n${atob(text)}`) : text,
    ),
  );
  const copies = (key: string): object[] =>
    names.map((name, index) => ({ ...objectsAt(configs[index], key)[0], name }));
  const named = names.map((name) => ({ name, context: { cluster: name, user: name } }));
  const path = join(scratch, `fleet-${count}.kubeconfig`);
  writeFileSync(path, toYaml({ clusters: copies("clusters"), users: copies("users"), contexts: named }));
  return path;
}

/** A run with other rows than `expected` has measured something else. */
function checkRows(output: string, expected: Record<string, number>): void {
  const rows = objectsAt(parseJson(output), "clusters");
  if (Object.entries(expected).some(([state, count]) => rows.filter((row) => row["state"] === state).length !== count))
    throw new Error(`fleet status printed other rows than ${JSON.stringify(expected)}: ${output.slice(-2000)}`);
}

function usageIn(stderr: string, name: string): Result[] {
  const usage = parseJson(stderr);
  return [
    { name: `${name}, CPU`, value: numberAt(usage, "cpu") ?? NaN, unit: "s" },
    { name: `${name}, peak memory`, value: numberAt(usage, "peak") ?? NaN, unit: "MiB" },
  ];
}

const statusArgs = (keelson: string[], kubeconfig: string): string[] => [
  reportUsage,
  ...keelson.slice(1),
  "fleet",
  "status",
  `--kubeconfig=${kubeconfig}`,
  "--output=json",
];

async function timeStatus(name: string, args: string[], expected: Record<string, number>): Promise<Result[]> {
  const began = performance.now();
  const { stdout, stderr } = await promisify(execFile)(process.execPath, args, { maxBuffer: 2 ** 28 });
  const seconds = (performance.now() - began) / 1000;
  checkRows(stdout, expected);
  return [{ name, value: seconds, unit: "s" }, ...usageIn(stderr, name)];
}

async function measureWatch(args: string[]): Promise<Result[]> {
  const name = `fleet status --watch for ${watchSeconds} s, ${contexts} contexts`;
  const child = spawn(process.execPath, [...args, "--watch"]);
  const [documents, stderr] = [new Array<string>(), child.stderr.toArray()];
  createInterface({ input: child.stdout }).on("line", (line) => documents.push(line));
  await sleep(watchSeconds * 1000);
  const folder = `/proc/${child.pid}/fd`;
  // Three are its standard streams.
  const sockets = readdirSync(folder).filter((fd) => readlinkSync(join(folder, fd)).startsWith("socket:")).length - 3;
  child.kill();
  await once(child, "close");
  checkRows(documents.at(-1) ?? "{}", { Healthy: contexts });
  return [
    ...usageIn((await stderr).join(""), name),
    { name: `${name}, connections`, value: sockets, unit: "" },
    { name: `${name}, documents`, value: documents.length, unit: "" },
  ];
}

async function measure(keelson: string[], arenas: Arena[], scratch: string): Promise<Result[]> {
  const argsFor = (count: number, ownCertificates = false): string[] =>
    statusArgs(keelson, writeKubeconfig(arenas, count, scratch, ownCertificates));
  const healthy = (count: number): Promise<Result[]> =>
    timeStatus(`fleet status, ${count} contexts`, argsFor(count), { Healthy: count });
  const [few, many] = [await healthy(contexts / 10), await healthy(contexts)];
  const ratios = many.map(({ name, value }, index) => ({
    name: `${name}, against ${contexts / 10}`,
    value: value / (few[index]?.value ?? NaN),
    unit: "×",
  }));
  const ownName = `fleet status, ${contexts} contexts with their own certificates`;
  const own = await timeStatus(ownName, argsFor(contexts, true), { Healthy: contexts });
  const watching = await measureWatch(argsFor(contexts));
  // The row of a cluster with no operator takes evidence: its pods, workloads, events and webhooks.
  await arenas.at(-1)?.subject.stop("SIGTERM");
  const third = Math.floor(contexts / 3);
  const expected = { Failing: third, Healthy: contexts - third };
  const failing = await timeStatus(`fleet status, ${contexts} contexts, a third failing`, argsFor(contexts), expected);
  return [...few, ...many, ...ratios, ...own, ...failing, ...watching];
}

/** Three sandboxes with a release each. The targets at 1,000 contexts are 10 s, 300 MiB, and 12 times the cost of 100. */
export function benchFleet(
  keelson: string[],
  releases: Releases,
  scratch: string,
  arenas: Arena[] = [],
): Promise<Result[]> {
  if (arenas.length === 3) return measure(keelson, arenas, scratch);
  const play = async (arena: Arena): Promise<Result[]> => {
    arena.world.moveTo(releases.from);
    arena.subject.start(releases.from);
    await arena.until(() => arena.isAt(releases.from));
    return benchFleet(keelson, releases, scratch, [...arenas, arena]);
  };
  return inArena(releases, keelson, play, { audit: false });
}
