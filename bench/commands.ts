import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { median, type Result } from "./result.ts";

const keelson = fileURLToPath(new URL("../dist/keelson.js", import.meta.url));
const rounds = 5;

/** A run that does not print `expected` has measured something else. */
function timed(args: string[], expected: RegExp): Promise<number> {
  const began = performance.now();
  return new Promise((resolve, reject) => {
    execFile(process.execPath, args, (error, stdout, stderr) =>
      expected.test(stdout) && !stderr
        ? resolve((performance.now() - began) / 1000)
        : reject(new Error(`${args.join(" ")} failed: ${stderr || error?.message || stdout}`)),
    );
  });
}

/** Whole runs of the built commands against a cluster with a release on it. The targets are 0.2 s, 1 s and 1 s. */
export async function benchCommands(kubeconfig: string): Promise<Result[]> {
  const cluster = `--kubeconfig=${kubeconfig}`;
  const commands = [
    { name: "empty Node process", args: ["--eval", "0"], expected: /^$/ },
    { name: "keelson --help", args: [keelson, "--help"], expected: /^Usage/ },
    { name: "keelson status", args: [keelson, "status", cluster], expected: /\d+ of \d+/ },
    { name: "keelson explain", args: [keelson, "explain", cluster], expected: /\d+ of \d+/ },
  ].map((command) => ({ ...command, seconds: new Array<number>() }));
  // In turns, so that a busy moment falls on all alike.
  for (let round = 0; round < rounds; round++)
    for (const { args, expected, seconds } of commands) seconds.push(await timed(args, expected));
  return commands.map(({ name, seconds }) => ({ name, value: median(seconds), unit: "s" }));
}
