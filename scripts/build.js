// Bundles the command, the two libraries and the examples. Bundling halves start-up time and memory (docs/architecture.md).
import { chmodSync, existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";
import { licencesOf } from "./licences.js";

const examples = readdirSync("examples").filter((name) => existsSync(`examples/${name}/main.ts`));

rmSync("dist/chunks", { recursive: true, force: true });
const programs = await build({
  entryPoints: {
    keelson: "src/cli/main.ts",
    sdk: "src/sdk/index.ts",
    sandbox: "src/sandbox/index.ts",
    ...Object.fromEntries(examples.map((name) => [`examples/${name}`, `examples/${name}/main.ts`])),
  },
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
  define: { bundledCel: '"../cel.cjs"' },
  metafile: true,
  logLevel: "warning",
});
// A chunk requires this file at the first expression. A dynamic import would make every check of readiness asynchronous.
const cel = await build({
  entryPoints: ["@marcbachmann/cel-js"],
  outfile: "dist/cel.cjs",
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
writeFileSync("dist/THIRD-PARTY-LICENSES.txt", licencesOf([programs.metafile, cel.metafile, page.metafile]));
chmodSync("dist/keelson.js", 0o755);
