import { expect, test } from "vitest";
import { neededUploads, siteRepository } from "../../../src/updates/uploads.ts";

const entry = (image: string, state = "Completed") => ({ image, version: "1.0.0", state });
const needed = (request: string | undefined, history: object[], stored: string[]) =>
  neededUploads(
    { spec: { desiredUpdate: request && { image: request } }, status: { history } } as any,
    stored.map((image) => entry(image)),
  );

test.each([
  ["a request that waits", "b", [entry("a")], ["a"], ["b"]],
  [
    "a request for a stored release, whose signature may be checked again",
    "b",
    [entry("a"), entry("b")],
    ["a", "b"],
    ["b"],
  ],
  ["an accepted release that is not stored", "b", [entry("b", "Partial"), entry("a")], ["a"], ["b"]],
  [
    "one that was replaced before it was stored",
    "c",
    [entry("c", "Partial"), entry("b", "Partial"), entry("a")],
    ["a", "c"],
    ["b"],
  ],
  ["nothing, once it is stored", "b", [entry("b", "Partial"), entry("a")], ["a", "b"], []],
  ["nothing, once it is withdrawn", undefined, [entry("a")], ["a"], []],
  ["nothing from before the last completed release", "c", [entry("c"), entry("b"), entry("a")], ["c"], []],
])("uploads are kept for %s", (_name, request, history, stored, expected) => {
  expect(needed(request, history, stored)).toEqual(expected);
});

test("the newest release that is known says whose copies the cluster runs", () => {
  const history = [entry("c", "Partial"), entry("b"), entry("a")];
  const [vendor, site] = [(image) => entry(image), (image) => ({ ...entry(image), imagesFrom: "site.example/r" })];
  expect(siteRepository(history, [vendor("a"), site("b")])).toBe("site.example/r");
  expect(siteRepository(history, [site("b"), vendor("c")])).toBeUndefined();
});
