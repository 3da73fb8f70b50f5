import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sharedLogins } from "../../../src/fleet/logins.ts";
import { scratchFolder } from "../../support/releases.ts";

const answer = `echo '{"status":{"token":"'$0'"}}'`;

/** Logs in with a plugin that runs `script`, once for each of `tokens`. It notes each start as +, and each end as -. */
async function logIn(tokens: string[], script: string, timeoutMs = 60_000) {
  const log = join(scratchFolder(), "log");
  const pluginOf = sharedLogins(timeoutMs);
  const outcomes = tokens.map((token, index) => {
    const args = ["-c", `printf + >>"$1"; trap 'printf - >>"$1"' EXIT; ${script}`, token, log];
    const exec = { apiVersion: "v1", command: "sh", args, interactiveMode: "Never" as const };
    return pluginOf({ exec }, log, `user-${index}`)!({}, false).then(({ authorization }) => authorization, String);
  });
  return { outcomes: await Promise.all(outcomes), runs: () => readFileSync(log, "utf8") };
}

const many = Array.from({ length: 30 }, (_, index) => `t${index}`);

test("the first run goes alone, and the rest at most eight at once", async () => {
  const { outcomes, runs } = await logIn(many, `sleep 0.05; ${answer}`);
  expect(outcomes).toEqual(many.map((token) => `Bearer ${token}`));
  let running = 0;
  const counts = runs()
    .split("")
    .map((mark) => (running += mark === "+" ? 1 : -1));
  expect(counts.slice(0, 2)).toEqual([1, 0]);
  expect(Math.max(...counts)).toBeLessThanOrEqual(8);
});

test.for([
  [answer, "Bearer a"],
  ["exit 3", "Error: sh failed (3)"],
])("equal logins share one run of %s", async ([script, outcome]) => {
  const { outcomes, runs } = await logIn(["a", "a", "a"], script);
  expect({ outcomes, runs: runs() }).toEqual({ outcomes: [outcome, outcome, outcome], runs: "+-" });
});

test("a program that keeps hanging is not run for every cluster", async () => {
  const { outcomes } = await logIn(many, "exec sleep 60", 20);
  expect(outcomes[0]).toBe("Error: sh gave no answer in 0.02 s");
  expect(outcomes.at(-1)).toBe("Error: sh was not run, since it gave no answer for other clusters");
});
