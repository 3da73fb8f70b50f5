import { expect, test } from "vitest";
import { locationsOf, NoSuchImageError, resolveDigest } from "../../../../src/release/registry/locate.ts";
import { pullRelease } from "../../../../src/release/registry/pull.ts";
import { formatImageReference, parseImageReference } from "../../../../src/release/registry/reference.ts";
import { serveRegistry } from "../../../support/registry.ts";
import { pushLayers, references } from "../../../support/layers.ts";

test.each([
  [[{ source: "r.example", mirrors: ["m.example/r"] }], ["m.example/r/team/app:1", "r.example/team/app:1"]],
  [[{ source: "r.example/te", mirrors: ["m.example"] }], ["r.example/team/app:1"]],
  [[{ source: "*.example", mirrors: ["m.test"], digestsOnly: true }], ["r.example/team/app:1"]],
  [[{ source: "*.example", mirrors: ["m.test"], neverContactSource: true }], ["m.test/team/app:1"]],
  [
    [
      { source: "r.example", mirrors: ["wide.example"] },
      { source: "r.example/team/app", mirrors: ["a.example/x", "b.example/y"] },
    ],
    ["a.example/x:1", "b.example/y:1", "r.example/team/app:1"],
  ],
])("the most specific mirrors come first: %j", (rules, expected) => {
  expect(locationsOf(parseImageReference("r.example/team/app:1"), rules).map(formatImageReference)).toEqual(expected);
});

/** A release that is whole in the second mirror only. */
async function mirrored() {
  const [source, damaged, whole] = [await serveRegistry(), await serveRegistry(), await serveRegistry()];
  const { digest, bytes } = await pushLayers(`${whole.host}/release:1`, [{ [references]: "refs" }]);
  damaged.content.set(digest, bytes);
  const mirrors = [{ source: source.host, mirrors: [damaged.host, whole.host] }];
  return { source, whole, digest, mirrors, image: `${source.host}/release@${digest}` };
}

test("a damaged mirror is skipped for the next one", async () => {
  const { source, image, mirrors } = await mirrored();
  expect(await pullRelease(image, { mirrors })).toMatchObject({ image });
  expect(source.requests).toEqual([]);
});

test("the error lists the failure of each location", async () => {
  const { whole, image, mirrors } = await mirrored();
  whole.content.clear();
  await expect(pullRelease(image, { mirrors })).rejects.toThrow(/mirror .* answered 404.*; mirror .*; the manifest/);
});

test("an image is absent only if every location says so", async () => {
  const { host } = await serveRegistry();
  const errorWith = (mirrors) => resolveDigest(`${host}/none:1`, { mirrors }).catch((error) => error);
  expect(await errorWith([])).toBeInstanceOf(NoSuchImageError);
  const broken = await errorWith([{ source: host, mirrors: ["127.0.0.1:1"] }]);
  expect([broken instanceof NoSuchImageError, broken.message]).toEqual([false, expect.stringContaining("mirror")]);
});

test("a tag resolves to its digest", async () => {
  const { whole, digest } = await mirrored();
  expect(await resolveDigest(`${whole.host}/release:1`)).toBe(digest);
});
