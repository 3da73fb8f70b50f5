import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "vitest";
import { kinds } from "../../src/api/kinds.ts";
import { refOf } from "../../src/api/object.ts";
import { toYaml } from "../../src/yaml/parse.ts";
import { pushRelease } from "../../src/release/registry/push.ts";
import { auditMark, writesBy } from "./audit.ts";
import { useControllers } from "./controllers.ts";
import { type StartOptions, usePlatform, versionOf } from "./operator.ts";
import { serveRegistry } from "./registry.ts";
import { configMap, scratchFolder, writeFiles } from "./releases.ts";
import { inShell } from "./shell.ts";
import { cosignKey } from "./signing.ts";

/** By `LEVEL-NAME`. */
export type Components = Record<string, object[] | string>;

export const canary = configMap("default", "canary");

/** The commands that a DataLoss refusal offers. */
export const keepCommands = (text: string) => [...text.matchAll(/To keep that: (.*)/g)].map(([, command]) => command!);

/** A cluster with real controllers, and what a platform team does with it: build, publish, install and update. */
export function useTeam(options?: Parameters<typeof usePlatform>[0]) {
  const platform = usePlatform(options);
  const controllers = useControllers(platform.cluster);
  const { cluster, get, run } = platform;
  const key = cosignKey();
  const trustFlags = [`--trusted-key=${key.publicKeyFile}`];

  /** Every release has the canary. */
  async function build(version: string, components: Components, ...flags: string[]): Promise<string> {
    const files = Object.entries({ "00-canary": [canary], ...components }).map(([name, objects]): [string, string] => [
      `${name}/all.yaml`,
      typeof objects === "string" ? objects : objects.map((object) => toYaml(object as any)).join("---\n"),
    ]);
    const [source, dir] = [writeFiles(scratchFolder(), files), join(scratchFolder(), "release")];
    const built = await run(
      "release",
      "build",
      source,
      `--version=${version}`,
      `--output-dir=${dir}`,
      "--no-pin",
      ...flags,
    );
    expect(built).toMatchObject({ code: 0 });
    return dir;
  }

  async function push(dir: string): Promise<string> {
    const { image } = await pushRelease(dir, `${(await serveRegistry()).host}/release`);
    await key.sign(image);
    return image;
  }

  async function begin(dir: string, options: StartOptions = {}) {
    await platform.createClusterVersion();
    return platform.start(dir, { ...options, args: [...trustFlags, ...(options.args ?? [])] });
  }

  /** Once the canary has been repaired, the operator has dealt with what came before. */
  async function catchUp(object: any = canary): Promise<void> {
    await expect.poll(() => cluster.admin.delete(refOf(object))).toBe(true);
    await expect.poll(() => get(object)).toBeDefined();
  }

  const verdicts = async (): Promise<any[]> => (await platform.state())?.rollout?.verdicts ?? [];

  return {
    ...platform,
    ...controllers,
    trustFlags,
    build,
    push,
    begin,
    catchUp,
    verdicts,
    publish: async (version: string, components: Components) => push(await build(version, components)),
    async install(dir: string, options?: StartOptions) {
      const operator = await begin(dir, options);
      await platform.expectCompleted(versionOf(dir));
      return operator;
    },
    async update(image: string, ...flags: string[]) {
      const { code, stdout, stderr } = await run("update", `--to-image=${image}`, "--timeout=2m", ...flags);
      expect({ code, stderr }, stdout).toEqual({ code: 0, stderr: "" });
    },
    /** Returns what the command says of the refusal. */
    async expectRefused(image: string): Promise<string> {
      const { code, stderr } = await run("update", `--to-image=${image}`, "--timeout=1m");
      expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining('Precondition "DataLoss"') });
      return stderr;
    },
    async diff(source: string, ...flags: string[]) {
      const { code, stdout, stderr } = await run("diff", source, ...flags, "-o", "json");
      expect(stderr).toBe("");
      return { code, ...JSON.parse(stdout) };
    },
    async expectVerdict(name: string, reason: string) {
      const find = async () => (await verdicts()).find((one) => one.object.name === name && one.reason === reason);
      await expect.poll(async () => (await find()) ?? (await verdicts())).toMatchObject({ reason });
      return find();
    },
    /** Runs the real Helm, as the cluster's administrator. */
    helm: async (...args: string[]): Promise<string> => {
      const env = { PATH: process.env.PATH, HOME: scratchFolder(), KUBECONFIG: cluster.sandbox.kubeconfig };
      return (await promisify(execFile)("helm", args, { env })).stdout;
    },
    /** Runs a command as a message gives it, in a shell. */
    paste: (command: string) => inShell("bash", ["-c", `KUBECONFIG=${cluster.sandbox.kubeconfig} ${command}`]),
    /** Writes as a controller, unless `fieldManager` names a person's tool. */
    patch: (object: any, change: any, fieldManager = "some-controller") =>
      cluster.admin.patch(refOf(object), change, { fieldManager }),
    async edit(object: any, change: (live: any) => void, fieldManager = "some-controller") {
      const attempt = async () => {
        const live = await get(object);
        change(live);
        return cluster.admin.replace(live, { fieldManager });
      };
      await expect.poll(attempt).toBeDefined();
    },
    /** Returns a function that lists the operator's writes to the release's objects from now on. */
    watchWrites({ metadata }: any = canary) {
      const mark = auditMark(cluster.sandbox);
      const own = ["releasestates", "clusterversions", "events"];
      return () =>
        writesBy(cluster.sandbox, "operator", mark)
          .filter(
            ({ resource, name = "" }) =>
              !own.includes(resource!) && name !== metadata.name && !/^(keelson-release-|signatures-)/.test(name),
          )
          .filter(({ uri }) => !uri.includes("dryRun=All"))
          .map(({ verb, resource, name }) => `${verb} ${resource} ${name}`);
    },
    /** Makes a volume for a claim to bind to. */
    addVolume: (name: string, storageClassName: string, persistentVolumeReclaimPolicy = "Retain") =>
      cluster.admin.create({
        ...kinds.volume,
        metadata: { name },
        spec: {
          storageClassName,
          persistentVolumeReclaimPolicy,
          accessModes: ["ReadWriteOnce"],
          capacity: { storage: "10Gi" },
          csi: { driver: "none.example", volumeHandle: name },
        },
      }),
    async expectBound(claim: any) {
      await expect.poll(async () => (await get(claim))?.status.phase).toBe("Bound");
      return get(claim);
    },
  };
}
