import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { zipSync } from "fflate";
import { describe, expect, test } from "vitest";
import { toYaml } from "../../../src/yaml/parse.ts";
import { viewOf } from "../../../src/cli/dashboard/start.ts";
import { diagnosisText } from "../../../src/cli/explain/text.ts";
import { readDump } from "../../../src/cli/snapshot/dump.ts";
import { statusText } from "../../../src/cli/status/text.ts";
import { keelson, keelsonPath } from "../../support/cli.ts";
import { scratchFolder, writeFiles } from "../../support/releases.ts";
import {
  ago,
  clusterVersion,
  condition,
  controlCharacter,
  entry,
  hostile,
  lease,
  operator,
  pod,
  podStatuses,
  releaseState,
  warning,
  workload,
} from "../../unit/explain/fixtures.ts";
import { failedDrain, node, pool } from "../../unit/explain/machines.ts";

const space = "openshift-dns-operator";
const version = clusterVersion(
  [entry("4.2.0", 45)],
  [condition("Progressing", "True", "Working towards 4.2.0: 99% complete")],
);
const objects = [
  version,
  operator("dns", undefined),
  operator("etcd", "4.2.0"),
  workload(space, "dns-operator"),
  pod(space, "dns-operator", podStatuses.ImagePull),
  warning(space, "dns-operator-1", "Failed", "manifest unknown"),
];
const [, dns, etcd, deployment, onePod, event] = objects;
const list = (...items: object[]) => ({ apiVersion: "v1", items, kind: "List" });
const typedList = ({ apiVersion, kind, ...item }: any) =>
  `---\n${toYaml({ apiVersion, items: [item], kind: `${kind}List` })}`;

const root = "must-gather.local.123/registry-example-must-gather-sha256-0a1b";
const config = `${root}/cluster-scoped-resources/config.openshift.io`;
const mustGather: Record<string, string> = {
  "must-gather.local.123/timestamp":
    "2026-03-01 12:55:00.1 +0100 CET m=+0.2\n2026-03-01 13:00:00.5 +0100 CET m=+300.6\n",
  [`${config}/clusterversions/version.yaml`]: toYaml(version),
  [`${config}/clusteroperators.yaml`]: toYaml(list(dns, etcd)),
  [`${config}/clusteroperators/dns.yaml`]: toYaml(dns),
  [`${config}/clusteroperators/._dns.yaml`]: "\0\u0005\u0016\u0007",
  [`${root}/etcd_info/member_list.json`]: "{ not json",
  [`${root}/namespaces/${space}/apps/deployments.yaml`]: typedList(deployment),
  [`${root}/namespaces/${space}/core/events.yaml`]: typedList(event),
  [`${root}/namespaces/${space}/pods/dns-operator-1/dns-operator-1.yaml`]: toYaml(onePod),
  [`${root}/namespaces/${space}/pods/dns-operator-1/main/main/logs/current.log`]: "a: [",
  [`${root}/namespaces/unrelated/core/pods.yaml`]: "never: [parsed",
};
const plainlyNamed = {
  "version.yaml": toYaml(version),
  "co.txt": toYaml(list(dns, etcd)),
  "saved/workloads": JSON.stringify(list(deployment, onePod)),
  "events.out": toYaml(event),
  "notes.txt": "Seen: at night: twice [",
};
const folder = (files: Record<string, string | Uint8Array>) => writeFiles(scratchFolder(), Object.entries(files));
const file = (content: string | Uint8Array) => join(folder({ dump: content }), "dump");
const tar = (files: Record<string, string>) =>
  execFileSync("tar", ["-cf", "-", "-C", folder(files), ...Object.keys(files)]);
const explain = async (path: string) => viewOf(await readDump(path)).diagnosis;

test("the exit code holds when the reader of the output has gone", async () => {
  const args = [keelsonPath, "explain", "--from", file(toYaml(list(...objects)))];
  const child = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "ignore"] });
  child.stdout.destroy();
  expect(await once(child, "close")).toEqual([1, null]);
});

describe("a cluster run by upstream", () => {
  test.each([
    ["a must-gather folder", () => folder(mustGather)],
    ["a tar archive", () => file(tar(mustGather))],
    ["a gzipped archive", () => file(gzipSync(tar(mustGather)))],
    [
      "a zip archive",
      () =>
        file(zipSync(Object.fromEntries(Object.entries(mustGather).map(([name, text]) => [name, Buffer.from(text)])))),
    ],
    ["a saved JSON list", () => file(JSON.stringify(list(...objects), undefined, 4))],
    [
      "JSON lists appended to one file",
      () => file(objects.map((one) => `${JSON.stringify(list(one), undefined, 4)}\n`).join("")),
    ],
    [
      "YAML lists appended to one file",
      () => file(objects.map((one) => toYaml({ ...list(one), metadata: { resourceVersion: "" } })).join("")),
    ],
    [
      "YAML files joined with their byte order marks",
      () => file(objects.map((one) => `\ufeff${toYaml(one)}`).join("")),
    ],
    [
      "YAML that begins with kind, appended",
      () => file(objects.map((one) => toYaml({ kind: one.kind, ...one })).join("")),
    ],
    [
      "JSON, YAML and warnings in one file",
      () => {
        const json = (one: object) => `${JSON.stringify(one, undefined, 4)}\n`;
        const forms = [json, toYaml, json, (one: object) => `${JSON.stringify(one)}\n`, toYaml, toYaml];
        return file(objects.map((one, index) => `Warning: old: use new\n${forms[index](one)}`).join(""));
      },
    ],
    [
      "a JSON array with an item on each line",
      () => file(`[\n${objects.map((one) => JSON.stringify(one)).join(",\n")}\n]`),
    ],
    [
      "a must-gather with extensions in upper case",
      () =>
        folder(
          Object.fromEntries(Object.entries(mustGather).map(([name, text]) => [name.replace(".yaml", ".YAML"), text])),
        ),
    ],
    ["a folder of files with plain names, among notes", () => folder(plainlyNamed)],
    ["an archive of files with plain names", () => file(tar(plainlyNamed))],
    [
      "YAML saved by PowerShell",
      () => file(Buffer.from(`\ufeff${toYaml(list(...objects)).replaceAll("\n", "\r\n")}`, "utf16le")),
    ],
    [
      "a folder of saved files",
      () => folder(Object.fromEntries(objects.map((one, index) => [`${index}.yaml`, toYaml(one)]))),
    ],
  ])("is explained from %s", async (_, path) => {
    expect(await explain(path())).toMatchObject({
      state: "Failing",
      gaps: [],
      findings: [
        {
          title: "Operator dns has never reported: a pod cannot pull its image",
          under: [{}, {}, { text: "manifest unknown" }],
        },
      ],
    });
  });

  test("ages count to when the dump was made", async () => {
    const { code, stdout } = await keelson(["explain", "--from", folder(mustGather)]);
    expect(code).toBe(1);
    expect(stdout).toContain("Since     2026-03-01T03:40:00Z (8h20m)");
    expect(stdout).toContain("Installing 4.2.0: failing (as of 2026-03-01T12:00:00Z)");
  });
});

describe("a damaged dump", () => {
  test("is read as far as possible, with a list of what is missing", async () => {
    const { findings, gaps } = await explain(
      folder({ ...mustGather, [`${config}/clusterversions/version.yaml`]: "a: [\nb" }),
    );
    expect(findings[0].cause).toBe("NeverReported");
    expect(gaps).toEqual([expect.stringMatching(/version\.yaml: line \d+/)]);
  });

  test("names the line of the file, after parts that were appended", async () => {
    const before = objects.map((one) => toYaml(one)).join("");
    const { gaps } = await explain(file(`${before}apiVersion: v1\n\tkind: Pod\n`));
    expect(gaps).toEqual([expect.stringContaining(`line ${before.split("\n").length + 1}: `)]);
  });

  test.each([
    ["a folder", folder],
    ["an archive", (files: Record<string, string>) => file(tar(files))],
  ])("names what it leaves out of %s for its name, but not backups", async (_, pack) => {
    const { gaps } = await explain(pack({ "a.yaml": toYaml(version), "a.yaml~": "old", "co.log": toYaml(dns) }));
    expect(gaps).toEqual([expect.stringMatching(/^co\.log: the name does not end in/)]);
  });

  test("names a file whose object is of a misspelt kind", async () => {
    const misspelt = toYaml({ ...version, kind: "ClusterVersoin" });
    const { gaps } = await explain(folder({ ...mustGather, [`${config}/clusterversions/version.yaml`]: misspelt }));
    expect(gaps).toEqual([expect.stringMatching(/version\.yaml: it holds an object of a kind/)]);
  });

  test("that is cut short is read up to the cut", async () => {
    const whole = tar(mustGather);
    const { findings, gaps } = await explain(file(whole.subarray(0, whole.indexOf("DeploymentList"))));
    expect([findings[0].title, gaps]).toEqual(["Operator dns has never reported", ["the archive is truncated"]]);
  });

  test("is never diagnosed from an object that was cut off", async () => {
    const healthy = clusterVersion([entry("4.2.0", 45, 40)]);
    const whole = toYaml(list(etcd, operator("dns", "4.2.0")));
    const cut = whole.slice(0, whole.lastIndexOf("  status:\n"));
    const { code, stdout } = await keelson([
      "explain",
      "--from",
      folder({ "version.yaml": toYaml(healthy), "operators.yaml": cut }),
    ]);
    expect([code, stdout]).toEqual([2, expect.stringContaining("Not read: operators.yaml: the list is cut short")]);
  });

  test.each([
    ["is missing", () => join(scratchFolder(), "none"), /no such file/],
    ["is an empty folder", scratchFolder, /holds no ClusterVersion/],
    ["is a table", () => file("NAME   VERSION\ndns    4.2.0\n"), /holds no ClusterVersion/],
    ["is binary", () => file(Buffer.from("7f454c46020101ff00fe", "hex")), /UTF-8/],
    ["is a broken gzip", () => file(gzipSync(tar(mustGather)).subarray(0, 40)), /truncated/],
    [
      "is a broken zip",
      () => file(zipSync({ "a.yaml": Buffer.from(toYaml(version)) }).subarray(0, 60)),
      /zip archive is damaged/,
    ],
    ["is packed by xz", () => file(Buffer.from("fd377a585a000004", "hex")), /unpack it/],
    [
      "mixes two clusters",
      () =>
        file(toYaml(list(...[randomUUID(), randomUUID()].map((clusterID) => ({ ...version, spec: { clusterID } }))))),
      /2 clusters/,
    ],
    [
      "is of a newer format",
      () => folder({ "keelson-gather.json": '{"format":2}', "a.yaml": toYaml(version) }),
      /newer Keelson/,
    ],
  ])("that %s is refused in one line", async (_, path, problem) => {
    const error = await readDump(path()).catch((thrown) => thrown);
    expect(error.message).toMatch(/^cannot read the dump [^\n]+$/);
    expect(error.message).toMatch(problem);
  });

  test("makes the command exit 2, with no stack trace", async () => {
    expect(await keelson(["explain", "--from", file("a: [")])).toEqual({
      code: 2,
      stdout: "",
      stderr: expect.stringMatching(/^error: cannot read the dump .*\n$/),
    });
  });

  test("with any value in any place is still diagnosed, as plain text", async () => {
    const all = [
      ...objects,
      lease(),
      releaseState("4.1.0"),
      pool("worker", 1, { paused: true }, [condition("Degraded", "True", "x")]),
      node("w1", failedDrain, { cordoned: 9 }),
      operator("net", "4.1.0", [condition("Degraded", "True", "x")], space),
    ];
    const paths = (value: any): string[][] =>
      Object.entries(typeof value === "object" ? (value ?? {}) : {}).flatMap(([key, item]) => [
        [key],
        ...paths(item).map((rest) => [key, ...rest]),
      ]);
    const edit = fc.tuple(
      fc.constantFrom(...paths(all)),
      fc.constantFrom<unknown>(hostile, null, -1, 1e300, [], {}, [null], "", true),
    );
    const scratch = scratchFolder();
    await fc.assert(
      fc.asyncProperty(fc.array(edit, { minLength: 1, maxLength: 4 }), async (edits) => {
        const copy = structuredClone(all);
        for (const [path, value] of edits) {
          const parent = path.slice(0, -1).reduce((at: any, key) => at?.[key], copy);
          if (typeof parent === "object" && parent) parent[path.at(-1)!] = structuredClone(value);
        }
        const { diagnosis, overview } = viewOf(
          await readDump(writeFiles(scratch, [["a.json", JSON.stringify(list(...copy))]])),
        );
        const text = `${diagnosisText(diagnosis, true)}\n${statusText(overview)}`;
        expect(text).not.toMatch(controlCharacter);
        expect(text).not.toMatch(/^All is well/m);
      }),
      { numRuns: 100 },
    );
  });
});

const bare = (object: object) => JSON.stringify({ ...object, apiVersion: undefined, kind: undefined });
const insights = {
  "config/version.json": bare(version),
  "config/id": "1234",
  "config/clusteroperator/dns.json": bare(dns),
  "config/clusteroperator/operator.openshift.io/dns/default.json": '{"spec":{}}',
  [`config/pod/${space}/dns-operator-1.json`]: bare(onePod),
  [`config/pod/${space}/logs/dns-operator-1/main_current.log`]: "a: [",
  "config/validatingwebhookconfigurations/guard.json": '{"metadata":{"name":"guard"},"webhooks":[]}',
  "config/machineconfigpools/worker.json": JSON.stringify(pool("worker", 1)),
  "config/node/w1.json": bare(node("w1", failedDrain)),
  [`namespaces/${space}/pods/vm/launcher.json`]: '{"level":"info"}',
};
const drainTitle = "MachineConfigPool worker has a node that fails to drain";

test.each([
  ["unpacked", () => folder(insights), "2026-03-01T11:50:00.000Z"],
  [
    "with no extensions",
    () => folder(Object.fromEntries(Object.entries(insights).map(([path, text]) => [path.replace(".json", ""), text]))),
    "2026-03-01T11:50:00.000Z",
  ],
  [
    "packed",
    () =>
      join(
        folder({ "insights-2026-03-01-123456.tar.gz": gzipSync(tar(insights)) }),
        "insights-2026-03-01-123456.tar.gz",
      ),
    "2026-03-01T12:34:56.000Z",
  ],
])("an Insights archive is read %s", async (_, path, takenAt) => {
  expect(await explain(path())).toMatchObject({
    takenAt,
    gaps: [],
    unread: [],
    findings: [{ title: "Operator dns has never reported: a pod cannot pull its image" }, { title: drainTitle }],
  });
});

test("a must-gather's pools and nodes are read, and an Insights archive inside it is not", async () => {
  const { findings } = await explain(
    folder({
      ...mustGather,
      [`${root}/cluster-scoped-resources/core/nodes/w1.yaml`]: toYaml(node("w1", failedDrain)),
      [`${root}/cluster-scoped-resources/machineconfiguration.openshift.io/machineconfigpools/worker.yaml`]: toYaml(
        pool("worker", 1),
      ),
      [`${root}/insights-data/config/clusteroperator/old.json`]: bare(operator("old", undefined)),
    }),
  );
  expect(findings.map(({ cause }) => cause)).toEqual(["NeverReported", "MachinePool"]);
});

test.each([
  ["a heartbeat dates a dump", ago(900), ago(1)],
  ["nodes that were all made after the rest was saved do not date it", ago(2), ago(10)],
])("%s", async (_, creationTimestamp, takenAt) => {
  const { metadata, ...rest } = node("w1");
  const status = { conditions: [{ type: "Ready", status: "True", lastHeartbeatTime: ago(1) }] };
  const dump = file(toYaml(list(version, { ...rest, metadata: { ...metadata, creationTimestamp }, status })));
  expect(Date.parse((await explain(dump)).takenAt)).toBe(Date.parse(takenAt));
});

test.each([
  ...["[REDACTED]", "<redacted>", "********", "{{ id }}", "null", "0"].map((id) => [
    "clusterID: one",
    `clusterID: ${id}`,
  ]),
  ["    name: dns\n", "    name: dns\n    namespace: null\n"],
  ["name: version", "name: null"],
  ["apiVersion: config.openshift.io/v1", "apiVersion: null"],
])("with %j changed to %j, the diagnosis is the same", async (before, after) => {
  const whole = toYaml(list(...objects));
  expect(whole).toContain(before);
  const [clean, damaged] = [await explain(file(whole)), await explain(file(whole.replace(before, after)))];
  expect(damaged).toEqual({ ...clean, source: damaged.source });
});
