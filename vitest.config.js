import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const source = (path) => fileURLToPath(new URL(`src/${path}`, import.meta.url));
const apart = ["shared", "tools", "nodes", "package"];

export default defineConfig({
  resolve: { alias: { "keelson/sdk": source("sdk/index.ts"), "keelson/sandbox": source("sandbox/index.ts") } },
  test: {
    // Limits are generous because they only end a test that has already failed; no test asserts a time.
    testTimeout: 120_000,
    hookTimeout: 300_000,
    expect: { poll: { timeout: 60_000, interval: 50 } },
    maxWorkers: 3,
    globalSetup: ["test/support/install-servers.ts", "test/support/scratch-root.ts"],
    setupFiles: ["test/support/seed.ts"],
    projects: [
      {
        extends: true,
        test: { name: "main", include: ["test/**/*.test.ts"], exclude: apart.map((name) => `test/${name}/**`) },
      },
      ...apart.map((name) => ({
        extends: true,
        test: { name, include: [`test/${name}/**/*.test.ts`], fileParallelism: false, testTimeout: 600_000 },
      })),
      { extends: true, test: { name: "takeover", include: ["test/tools/*.upstream.ts"], testTimeout: 1_800_000 } },
    ],
  },
});
