import { expect, test } from "vitest";
import { isRetained } from "../../../../src/operator/releases/retention.ts";
import { recordCompletion, recordTarget } from "../../../../src/updates/history.ts";

const release = (version: string) => ({ version, image: version, verified: true });

test("every release since the last completed one is retained, however many the history has lost", () => {
  const completed = (history, version: string) => recordCompletion(recordTarget(history, release(version), 0), 0);
  const targets = Array.from({ length: 150 }, (_, index) => `1.1.${index}`);
  const history = targets.reduce(
    (before, version) => recordTarget(before, release(version), 0),
    completed(completed([], "0.9.0"), "1.0.0"),
  );
  const retained = (entries) => ["0.9.0", "1.0.0", ...targets].filter((one) => isRetained(release(one), entries));
  expect(history).toHaveLength(100);
  expect(retained(history)).toEqual(["1.0.0", ...targets]);
  expect(retained(recordCompletion(history, 0))).toEqual(["1.0.0", "1.1.148", "1.1.149"]);
});
