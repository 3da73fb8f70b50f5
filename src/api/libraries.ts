// Libraries that most clusters never need. A dynamic import would make every caller asynchronous, so they are required.
import { createRequire } from "node:module";
import type * as Cel from "@marcbachmann/cel-js";
import type * as Temporal from "temporal-polyfill";

/** Set by the build, which bundles each library into a file of its own. */
declare const isBundled: true | undefined;

type Libraries = { cel: typeof Cel; temporal: typeof Temporal };
const packages = { cel: "@marcbachmann/cel-js", temporal: "temporal-polyfill" };

export function library<Name extends keyof Libraries>(name: Name): Libraries[Name] {
  // oxlint-disable-next-line typescript/no-unsafe-return -- require has no types
  return createRequire(import.meta.url)(typeof isBundled === "boolean" ? `../${name}.cjs` : packages[name]);
}
