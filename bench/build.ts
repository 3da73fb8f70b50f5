import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { shellWord } from "../src/api/text.ts";
import { median, type Result } from "./result.ts";

const rounds = 5;

type Call = { args: string[]; input: Buffer };

function seconds(work: () => void): number {
  const began = performance.now();
  work();
  return (performance.now() - began) / 1000;
}

/** Builds once with a `helm` that records each call before it runs the real one. */
function recordHelmCalls(build: (env: NodeJS.ProcessEnv) => void, scratch: string): Call[] {
  const [bin, calls] = [mkdtempSync(join(scratch, "bin-")), mkdtempSync(join(scratch, "calls-"))];
  const script = [
    "#!/bin/sh",
    `call=$(mktemp -d ${shellWord(join(calls, "XXXXXX"))})`,
    `printf '%s\\0' "$@" > "$call/args"`,
    `tee "$call/input" | PATH=${shellWord(process.env.PATH ?? "")} helm "$@"`,
  ];
  writeFileSync(join(bin, "helm"), `${script.join("\n")}\n`, { mode: 0o755 });
  build({ ...process.env, PATH: `${bin}${delimiter}${process.env.PATH}` });
  return readdirSync(calls).map((call) => ({
    args: readFileSync(join(calls, call, "args"), "utf8")
      .split("\0")
      .slice(0, -1),
    input: readFileSync(join(calls, call, "input")),
  }));
}

/** A whole build, beside its `helm template` calls run one after another. The target is a ratio of at most 2. */
export function benchBuild([node = "", ...keelson]: string[], platform: string, scratch: string): Result[] {
  const build = (env = process.env): void => {
    const output = mkdtempSync(join(scratch, "release-"));
    const args = [...keelson, "release", "build", platform, "--version=1.0.0", `--output-dir=${output}`, "--no-pin"];
    execFileSync(node, args, { env, stdio: "pipe" });
  };
  const calls = recordHelmCalls(build, scratch);
  const replay = (): void => {
    for (const { args, input } of calls) execFileSync("helm", args, { input, stdio: ["pipe", "ignore", "pipe"] });
  };
  // In turns, so that a busy moment falls on both alike.
  const times = Array.from({ length: rounds }, () => ({ helm: seconds(replay), build: seconds(build) }));
  return [
    { name: "release build", value: median(times.map((time) => time.build)), unit: "s" },
    { name: "its helm template calls", value: calls.length, unit: "calls" },
    { name: "those calls alone", value: median(times.map((time) => time.helm)), unit: "s" },
    { name: "build, against those calls", value: median(times.map((time) => time.build / time.helm)), unit: "×" },
  ];
}
