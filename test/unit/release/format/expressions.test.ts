import { expect, test } from "vitest";
import { buildRelease } from "../../../../src/release/build/build.ts";
import { expressionProblem } from "../../../../src/release/format/expressions.ts";
import { parseRelease } from "../../../../src/release/format/parse.ts";
import { lintRelease } from "../../../../src/rollout/plan/lint.ts";
import { toYaml } from "../../../../src/yaml/parse.ts";
import { annotated, configMap, releaseFiles, scratchFolder, writeFiles } from "../../../support/releases.ts";

test.each([
  "status.ready",
  'self.status.phase == "Up" && object.spec.replicas + 1 > 2',
  "status.conditions.filter(e, e.type == 'Ready').all(e, e.status == 'True')\r\n",
  "status.?count.orValue(0) > 0",
  "status.replicas >= ${keelson.replicas} && status.host == 'www.${keelson.domain}'",
])("%j is accepted", (text) => {
  expect([expressionProblem(text)]).toEqual([undefined]);
});

test.each([
  [" ", "is empty"],
  ["status.phase = 'Up'", "is not valid CEL at character 14"],
  ["staus.ready", "Unknown variable: staus. The variables are metadata, spec, status"],
  ["isReady(status)", "isReady"],
  ["status.phase.beginsWith('U')", "beginsWith"],
  ["status.conditions.exists(c, d.type == 'Ready')", "Unknown variable: d"],
  ["size(status.items)", "gives int, and must give true or false"],
  ["'Ready'", "gives string"],
  ["status.count + 1", "must give true or false"],
  ["status.up ? 'yes' : 'no'", "gives string"],
])("%j is refused", (text, problem) => {
  expect(expressionProblem(text)).toContain(problem);
});

const broken = annotated(configMap("shop", "b"), { "keelson.dev/failed-when": "1" });

test("a build fails with the source's file and line", async () => {
  const text = [configMap("shop", "a"), broken].map((object) => toYaml(object)).join("---\n");
  const folder = writeFiles(scratchFolder(), [["10-shop/maps.yaml", text]]);
  await expect(buildRelease({ version: "1.0.0", sources: [`${folder}/10-shop`] })).rejects.toThrow(
    "10-shop/maps.yaml:8: keelson.dev/failed-when gives int, and must give true or false",
  );
});

test("lint reports a bad expression, and one that would never be evaluated", () => {
  const hook = annotated(configMap("shop", "c"), {
    "keelson.dev/ready-when": "true",
    "keelson.dev/hook": "pre-install",
  });
  const files = releaseFiles({ version: "1.0.0", files: { "0000_10_a_1.yaml": [broken], "0000_10_a_2.yaml": [hook] } });
  expect(lintRelease(parseRelease(files, { image: "" }))).toMatchObject([
    { severity: "error", line: 1, message: expect.stringContaining("keelson.dev/failed-when gives int") },
    { severity: "error", line: 1, message: expect.stringContaining("is a hook that is not awaited") },
  ]);
});
