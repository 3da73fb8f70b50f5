import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";
import { SlowestFirst } from "./test/support/sequencer.js";

const fromRoot = (path) => fileURLToPath(new URL(path, import.meta.url));
const project = (name, test) => ({ extends: true, test: { name, ...test } });
const withServers = { globalSetup: ["test/support/install-servers.ts"] };
const tunedServers = { globalSetup: ["test/support/tune-servers.ts"] };
const serial = { ...withServers, fileParallelism: false, testTimeout: 600_000 };
// A worker keeps its modules, and with them its API server, from one file to the next.
const reusingWorkers = { isolate: false, setupFiles: ["test/support/restore-globals.ts"] };
const integration = {
  ...reusingWorkers,
  ...tunedServers,
  // Each Node.js process would parse these certificates, and no test leaves loopback.
  env: { NODE_EXTRA_CA_CERTS: "" },
};
// These wait out real timeouts, and restart servers and operators, which would take `npm test` past four minutes.
const recovery = [
  "recovery/*",
  "cli/{rehearsal,rollback,suspend,takeover}",
  "explain/live",
  "operator/{auto-rollback,sources,values}",
  "rollout/{pruning,rollback}",
  "sdk/static-pods/{killed,rollout}",
].map((name) => `test/integration/${name}.test.ts`);
// These depend on how the API server behaves, so they also run on the oldest supported Kubernetes.
const versionDependent = [
  "integration/{kube,sdk}/**/*",
  "integration/cli/demo",
  "integration/rollout/{apply,apply-edge-cases,drift,readiness}",
  "tools/{children,crd-schemas,sdk-client}",
].map((name) => `test/${name}.test.ts`);
// A mock would stay in those modules, so a file that has one gets a process of its own.
const mocking = readdirSync(fromRoot("test/unit"), { recursive: true })
  .map((path) => `test/unit/${String(path)}`)
  .filter((path) => path.endsWith(".test.ts") && /vi\.(mock|doMock)\(/.test(readFileSync(fromRoot(path), "utf8")));

export default defineConfig({
  resolve: {
    alias: { "keelson/sdk": fromRoot("src/sdk/index.ts"), "keelson/sandbox": fromRoot("src/sandbox/index.ts") },
  },
  test: {
    // Limits are generous because they only end a test that has already failed; no test asserts a time.
    testTimeout: 300_000,
    hookTimeout: 300_000,
    expect: { poll: { timeout: 60_000, interval: 150 } },
    // Tests spend half of their time waiting. More workers gain nothing, because an idle API server also uses CPU.
    maxWorkers: 4,
    maxConcurrency: 10,
    sequence: { sequencer: SlowestFirst },
    globalSetup: ["test/support/scratch-root.ts"],
    setupFiles: ["test/support/seed.ts"],
    projects: [
      project("unit", { ...reusingWorkers, include: ["test/unit/**/*.test.ts"], exclude: mocking }),
      project("unit-mocks", { include: mocking }),
      project("integration", {
        ...integration,
        include: ["test/{integration,manual,surface,chaos,lint}/**/*.test.ts"],
        exclude: recovery,
      }),
      project("recovery", { ...integration, include: recovery }),
      project("oldest", { ...integration, include: versionDependent }),
      ...["shared", "tools"].map((name) =>
        project(name, { ...tunedServers, testTimeout: 600_000, include: [`test/${name}/**/*.test.ts`] }),
      ),
      ...["nodes", "package"].map((name) => project(name, { ...serial, include: [`test/${name}/**/*.test.ts`] })),
      project("takeover", { ...withServers, include: ["test/tools/*.upstream.ts"], testTimeout: 1_800_000 }),
    ],
  },
});
