import { expect, test } from "vitest";
import { sharedLoader } from "../../../../../src/cli/fleet/diff/loader.ts";

test("a release is parsed once for each profile", async () => {
  const parsed: unknown[] = [];
  const { parse } = sharedLoader({ parse: async (_files, { profile }) => parsed.push(profile) } as any);
  const [files, other] = [new Map(), new Map()];
  await Promise.all(["a", "b", "a"].map((profile) => parse(files, { image: "i", profile })));
  await parse(other, { image: "i", profile: "a" });
  expect(parsed).toEqual(["a", "b", "a"]);
});
