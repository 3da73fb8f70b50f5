import { expect, test } from "vitest";
import { resourcesByKind } from "../../../src/kube/resources.ts";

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
