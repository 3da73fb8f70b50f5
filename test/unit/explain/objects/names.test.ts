import { expect, test } from "vitest";
import { objectKey } from "../../../../src/api/object.ts";
import { nearObjects, objectsNamed, parseTypedName, parseTypedWords } from "../../../../src/explain/objects/names.ts";

const objects = [
  { apiVersion: "apps/v1", kind: "Deployment", namespace: "shop", name: "web" },
  { apiVersion: "v1", kind: "Service", namespace: "shop", name: "web" },
  { apiVersion: "v1", kind: "Service", namespace: "blog", name: "web" },
  { apiVersion: "rbac.authorization.k8s.io/v1", kind: "ClusterRole", name: "system:shop:reader" },
  { apiVersion: "networking.k8s.io/v1", kind: "NetworkPolicy", namespace: "shop", name: "deny" },
  { apiVersion: "networking.k8s.io/v1", kind: "Ingress", namespace: "shop", name: "cluster" },
  { apiVersion: "config.openshift.io/v1", kind: "Ingress", name: "cluster" },
];
const find = (text: string, namespace?: string) =>
  objectsNamed(objects, parseTypedName(text, namespace)).map(objectKey);
const near = (text: string) => nearObjects(objects, parseTypedName(text)).map(objectKey);

test.for([
  "deployment/web",
  "Deployment/web",
  "deploy/web",
  "deployments/web",
  "deployments.apps/web",
  "deployments.v1.apps/web",
  "deployment web",
  "deploy/shop/web",
  "Deployment.apps shop/web",
  "Deployment.apps shop/web (pre-upgrade clean-up)",
  " deploy/web\r\n",
])("%j names the Deployment", (text) => {
  expect(find(text)).toEqual(["Deployment.apps shop/web"]);
});

test("every object is found by the way that Keelson prints it", () => {
  for (const key of objects.map(objectKey)) expect(find(key)).toContain(key);
});

test("a namespace or a group tells objects of one name apart", () => {
  expect(find("svc/web")).toEqual(["Service shop/web", "Service blog/web"]);
  expect(find("svc/web", "blog")).toEqual(["Service blog/web"]);
  expect(find("ingresses/cluster")).toHaveLength(2);
  expect(find("ingresses.config/cluster")).toEqual(["Ingress.config.openshift.io cluster"]);
  expect(find("deployments.batch/web")).toEqual([]);
});

test("a namespace is ignored for an object that has none", () => {
  expect(find("clusterrole/system:shop:reader", "blog")).toHaveLength(1);
});

test("a plural may end in ies", () => {
  expect(find("networkpolicies/deny")).toHaveLength(1);
});

test("what cannot be a name is refused", () => {
  for (const text of ["", "/web", "deploy/", "a/b/c/d"]) expect(() => find(text)).toThrow("write KIND/NAME");
  expect(() => find("svc/shop/web", "blog")).toThrow("is in the namespace shop, but --namespace is blog");
});

test("near names are suggested, those of the typed kind first", () => {
  expect(near("svc/wbe")).toEqual(["Service shop/web", "Service blog/web", "Deployment.apps shop/web"]);
  expect(near("role/reader")).toEqual(["ClusterRole.rbac.authorization.k8s.io system:shop:reader"]);
  expect(near("deploy/payments")).toEqual([]);
});

test("kinds can be joined with commas", () => {
  expect(find("deploy,svc", "shop")).toEqual(["Deployment.apps shop/web", "Service shop/web"]);
});

test.for([
  ["cm", "a", "b"],
  ["cm/a", "cm/b"],
])("%j is refused as several objects", (words) => {
  expect(() => parseTypedWords(words)).toThrow("names several objects");
});
