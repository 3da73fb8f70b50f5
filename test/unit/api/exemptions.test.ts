import { expect, test } from "vitest";
import { withExemption } from "../../../src/api/exemptions.ts";

const of = (fields: string[], more = {}) => ({ kind: "ConfigMap", name: "a", fields, ...more });
const until = "2030-01-01T00:00:00Z";

test("each field keeps the expiry that it was last given", () => {
  const both = withExemption([of(["a", "b"], { keep: true })], of(["b", "c"], { until }));
  expect(both).toEqual([of(["a"], { keep: true }), of(["b", "c"], { until })]);
  expect(withExemption(both, of(["b", "c"]))).toEqual([of(["a", "b", "c"], { keep: true })]);
  expect(withExemption(both, of([], { keep: true, until }))).toEqual([
    of(["a"]),
    of(["b", "c"], { keep: true, until }),
  ]);
});
