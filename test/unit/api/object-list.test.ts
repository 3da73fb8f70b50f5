import { createHash } from "node:crypto";
import { gunzipSync, gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { decodeObjects, encodeObjects } from "../../../src/api/object-list.ts";
import { listed } from "../explain/objects/published.ts";

const objects = [
  listed("a", "10", "shop", { hook: "pre-upgrade", role: "CreateOnly" }),
  { ref: { apiVersion: "v1", kind: "Namespace", name: "shop" }, file: "manifests/x.yaml" },
];

test("a list comes back as it was", () => {
  expect(decodeObjects(encodeObjects(objects).names)).toEqual({ objects, total: 2 });
});

test("a published list that says the same is kept, however it was compressed", () => {
  const json = gunzipSync(Buffer.from(encodeObjects(objects).names, "base64"));
  const published = gzipSync(json, { level: 0 }).toString("base64");
  expect(encodeObjects(objects, published).names).toBe(published);
  for (const changed of [objects.toReversed(), [...objects, objects[0]]])
    expect(decodeObjects(encodeObjects(changed, published).names)!.objects).toEqual(changed);
});

test("of a release at the limit whose names do not compress, the first objects are listed", () => {
  const name = (index: number) => createHash("sha256").update(String(index)).digest("hex");
  const many = Array.from({ length: 20_000 }, (_, index) => listed(name(index), "10", "shop"));
  const { names, count } = encodeObjects(many);
  expect(names.length).toBeLessThanOrEqual(200_000);
  expect(count).toBeGreaterThan(1000);
  expect(decodeObjects(names)).toEqual({ objects: many.slice(0, count), total: 20_000 });
});
