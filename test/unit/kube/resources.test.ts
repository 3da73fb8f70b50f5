import { expect, test } from "vitest";
import { resourcesByKind, resourcesByVersion } from "../../../src/kube/resources.ts";

test("a kind's objects are in the resource that can be read, wherever that is listed", () => {
  const resource = (name: string, kind: string, verbs: string[]) => ({ name, kind, verbs, namespaced: true });
  const resources = [
    resource("processedtemplates", "Template", ["create"]),
    resource("reviews", "Review", ["create"]),
    resource("templates/status", "Template", ["get"]),
    resource("templates", "Template", ["create", "get", "list"]),
  ];
  const found = resourcesByKind("template.openshift.io/v1", { resources });
  expect([found.get("Template")?.plural, found.get("Review")?.plural]).toEqual(["templates", "reviews"]);
});

test("a version whose server did not answer is left to be read alone", () => {
  const versions = [
    { version: "v1", freshness: "Stale" },
    { version: "v2", freshness: "Current" },
  ];
  expect(resourcesByVersion({ items: [{ metadata: { name: "a.test" }, versions }] })).toEqual([
    ["a.test/v2", new Map()],
  ]);
});
