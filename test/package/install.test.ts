import { execFile } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { beforeAll, describe, expect, test } from "vitest";
import { connect } from "../../src/kube/client.ts";
import { startSandbox } from "../../src/sandbox/index.ts";
import { checkClusterOperator, clusterOperatorCrd, kinds } from "../../src/sdk/index.ts";
import { installExample, runNode } from "../support/examples.ts";
import { brokenLinks, codeBlocks } from "../support/markdown.ts";
import { releasedFiles } from "../support/released.ts";
import { scratchFolder, writeFiles } from "../support/releases.ts";

const checkout = fileURLToPath(new URL("../..", import.meta.url));
const nodeTypes = { types: ["node"], typeRoots: [join(checkout, "node_modules/@types")] };

async function run(cwd: string, program: string, ...args: string[]): Promise<string> {
  const { stdout } = await promisify(execFile)(program, args, { cwd, timeout: 500_000 }).catch((error) => {
    throw new Error(`${error.message}${error.stdout}`);
  });
  return stdout;
}

async function tarball(): Promise<string> {
  const folder = scratchFolder();
  const printed = await run(checkout, "npm", "pack", "--pack-destination", folder);
  return join(folder, printed.trim().split("\n").at(-1)!);
}

/** A repository of its own, so that changes which are not committed yet are tested too. */
async function repository(): Promise<string> {
  const folder = scratchFolder();
  const filter = (path: string) => ![".git", "node_modules"].includes(relative(checkout, path));
  cpSync(checkout, folder, { recursive: true, filter });
  await run(folder, "git", "init");
  await run(folder, "git", "add", ".");
  await run(folder, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "Test");
  return `git+${pathToFileURL(folder).href}`;
}

describe.for([
  ["a tarball", tarball],
  ["a Git repository", repository],
] as const)("installed from %s", ([, source]) => {
  const project = scratchFolder();
  const installed = join(project, "node_modules/keelson");

  function compile(files: string[], options: object): Promise<string> {
    const compilerOptions = { strict: true, skipLibCheck: false, module: "nodenext", target: "es2023", ...options };
    writeFiles(project, [["tsconfig.json", JSON.stringify({ compilerOptions, include: files })]]);
    return run(project, join(checkout, "node_modules/.bin/tsc"));
  }

  beforeAll(async () => {
    writeFiles(project, [["package.json", '{ "type": "module" }']]);
    await run(project, "npm", "install", "--no-audit", "--no-fund", await source());
  }, 600_000);

  test("the demo installs, updates and repairs", async () => {
    const output = await run(project, "node_modules/.bin/keelson", "demo");
    expect(output).toMatch(/Installed in [^]*Updated in [^]*Keelson had it back after [^]*Done/);
  });

  test("a strict program compiles against both libraries, and runs", async () => {
    cpSync(new URL("consumer.ts", import.meta.url), join(project, "consumer.ts"));
    await compile(["consumer.ts"], { types: [] });
    expect(await run(project, process.execPath, "consumer.js")).toBe("the CRD has replicas\nhello from 1.0.0\n");
  });

  test("the examples compile, and so does the first program of each guide to the SDK", async () => {
    cpSync(join(installed, "examples"), join(project, "examples"), { recursive: true });
    for (const guide of ["writing-an-operator", "custom-resources", "static-pods"])
      writeFiles(project, [[`examples/${guide}.ts`, codeBlocks(join(installed, `docs/${guide}.md`), "ts")[0]]]);
    expect(await compile(["examples"], { ...nodeTypes, noEmit: true, allowImportingTsExtensions: true })).toBe("");
  });

  test("objects have the types of their kinds, and misspelt fields do not compile", async () => {
    cpSync(new URL("types.ts", import.meta.url), join(project, "types.ts"));
    expect(await compile(["types.ts"], { types: [], noEmit: true })).toBe("");
  });

  test("the released examples still compile, and do their work", async (context) => {
    const released = join(project, "released");
    cpSync(join(releasedFiles("examples"), "examples"), released, { recursive: true });
    expect(await compile(["released"], { ...nodeTypes, rewriteRelativeImportExtensions: true })).toBe("");

    const sandbox = await startSandbox();
    const admin = await connect({ kubeconfig: sandbox.kubeconfig });
    context.onTestFinished(() => sandbox.stop().finally(() => admin.close()));
    await admin.apply(clusterOperatorCrd());
    for (const name of ["tokens", "mirror"]) {
      const KUBECONFIG = await installExample({ admin, sandbox }, name, released);
      runNode([join(released, name, "main.js")], { KUBECONFIG }, context);
      const read = () => admin.get({ ...kinds.clusterOperator, name });
      await expect.poll(async () => checkClusterOperator(await read(), { version: "1.0.0" })).toEqual([]);
    }
    const token = {
      apiVersion: "examples.keelson.dev/v1",
      kind: "Token",
      namespace: "example-tokens",
      name: "session-key",
    };
    await expect.poll(async () => (await admin.get(token)).status).toEqual({ expires: expect.any(String) });
    const copy = await admin.get({ ...kinds.configMap, namespace: "example-team", name: "platform" });
    expect(copy.data).toEqual({ version: "0.0.1-snapshot" });
  });

  test("it holds the manual, and every file that the manual links to", () => {
    expect(brokenLinks(installed)).toEqual([]);
  });

  test("it holds the licences of what is bundled, in the command and in the dashboard", () => {
    const licences = readFileSync(join(installed, "dist/THIRD-PARTY-LICENSES.txt"), "utf8");
    for (const name of ["commander", "preact"])
      expect(licences).toContain(readFileSync(join(checkout, "node_modules", name, "LICENSE"), "utf8").trim());
  });
});
