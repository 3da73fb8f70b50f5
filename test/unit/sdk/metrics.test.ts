import { expect, test } from "vitest";
import type { Metric } from "../../../src/sdk/index.ts";
import { OperatorMetrics } from "../../../src/sdk/metrics.ts";

const render = (custom: Metric) =>
  new OperatorMetrics().render(
    { name: "web", version: "1", queueDepths: [], loopingKeys: [], objects: [], custom: [custom] },
    true,
  );

test.each(["counter", "gauge"] as const)("an author's %s is exported as given", async (type) => {
  const text = await render({ name: "tokens", help: "Tokens.", type, samples: [{ labels: { a: "b" }, value: 2 }] });
  expect(text).toContain(`# HELP tokens Tokens.\n# TYPE tokens ${type}\ntokens{a="b"} 2\n`);
});

test("an author's metric with an invalid name fails the scrape", () => {
  expect(() => render({ name: "no spaces", help: "Bad.", type: "gauge", samples: [] })).toThrow("Invalid metric name");
});
