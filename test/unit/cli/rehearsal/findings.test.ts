import { expect, test } from "vitest";
import { Findings } from "../../../../src/cli/rehearsal/findings.ts";
import { refusal } from "../../../../src/cli/rehearsal/refusals.ts";
import { parseRelease } from "../../../../src/release/format/parse.ts";
import { configMap, releaseFiles } from "../../../support/releases.ts";

const files = { "a.yaml": [configMap("shop", "one", { address: "${keelson.address}:${keelson.port}" })] };
const original = parseRelease(releaseFiles({ version: "1.0.0", files }), { image: "" });

test.for([
  ['Invalid value: "other": not in v1', "findings", "is refused"],
  ["Invalid value: 1: too low", "unchecked", "the value of port is made up"],
  ['Invalid value: "rehearsal"', "unchecked", "the value of address is made up, so give one with --set"],
  [
    "failed to allocate IP 10.96.0.10: the provided IP (10.96.0.10) is not in the valid range",
    "unchecked",
    "its own range",
  ],
] as const)("the refusal %s is among the %s", ([cause, list, message]) => {
  const findings = new Findings();
  findings.add(
    {
      original,
      madeUp: new Map([
        ["address", "rehearsal"],
        ["port", "1"],
      ]),
      isUnderTest: true,
    },
    refusal(original.manifests[0]!, cause),
  );
  expect(findings.report).toMatchObject({
    findings: [],
    unchecked: [],
    [list]: [{ message: expect.stringContaining(message) }],
  });
});
