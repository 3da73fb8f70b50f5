// Bundles the command, the two libraries and the examples. Bundling halves start-up time and memory (docs/architecture.md).
import { chmodSync, existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { build } from "esbuild";
import { licencesOf } from "./licences.js";

const examples = readdirSync("examples").filter((name) => existsSync(`examples/${name}/main.ts`));

rmSync("dist/chunks", { recursive: true, force: true });
const shared = {
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  minifyWhitespace: true,
  legalComments: "linked",
  // openpgp is under the LGPL, so it stays a replaceable package.
  external: ["openpgp"],
  // The CommonJS dependencies require Node's own modules.
  banner: {
    js: 'import { createRequire as createBundleRequire } from "node:module"; const require = createBundleRequire(import.meta.url);',
  },
  define: { isBundled: "true" },
  metafile: true,
  logLevel: "warning",
};
const useOperatorBundle = {
  name: "operator",
  setup: ({ onResolve }) =>
    onResolve({ filter: /^\.\/run\.ts$/ }, ({ resolveDir }) =>
      resolveDir === resolve("src/cli/start") ? { path: "./chunks/operator.js", external: true } : undefined,
    ),
};
const programs = await build({
  ...shared,
  entryPoints: {
    keelson: "src/cli/main.ts",
    sdk: "src/sdk/index.ts",
    sandbox: "src/sandbox/index.ts",
    ...Object.fromEntries(examples.map((name) => [`examples/${name}`, `examples/${name}/main.ts`])),
  },
  plugins: [useOperatorBundle],
});
// Bundled with the commands, the operator would be cut into a chunk for each set of commands that shares code with it.
const operator = await build({
  ...shared,
  entryPoints: { "chunks/operator": "src/cli/start/run.ts" },
  chunkNames: "chunks/operator-[hash]",
});
// A chunk requires each of these at its first use (src/api/libraries.ts).
const libraries = await build({
  entryPoints: { cel: "@marcbachmann/cel-js", temporal: "temporal-polyfill" },
  outdir: "dist",
  outExtension: { ".js": ".cjs" },
  bundle: true,
  platform: "node",
  target: "node20.19",
  minifyWhitespace: true,
  metafile: true,
  logLevel: "warning",
});
const page = await build({
  entryPoints: ["main.tsx", "style.css", "index.html"].map((name) => `src/web/page/${name}`),
  outdir: "dist/web",
  loader: { ".html": "copy" },
  bundle: true,
  format: "esm",
  minify: true,
  metafile: true,
  logLevel: "warning",
});
writeFileSync(
  "dist/THIRD-PARTY-LICENSES.txt",
  licencesOf([programs.metafile, operator.metafile, libraries.metafile, page.metafile]),
);
chmodSync("dist/keelson.js", 0o755);
