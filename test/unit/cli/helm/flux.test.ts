import { expect, test } from "vitest";
import { wouldReinstall } from "../../../../src/cli/helm/flux.ts";

test.each([
  [{}, "flux/web", true],
  [{}, "shop/web", false],
  [{ suspend: true }, "flux/web", false],
  [{ kubeConfig: { secretRef: { name: "remote" } } }, "flux/web", false],
  [{ targetNamespace: "shop" }, "flux/shop-web", true],
  [{ releaseName: "store", storageNamespace: "shop" }, "shop/store", true],
])("would the HelmRelease flux/web with %j install %s again?", (spec, release, expected) => {
  const [namespace, name] = release.split("/");
  const object = { apiVersion: "", kind: "HelmRelease", metadata: { namespace: "flux", name: "web" }, spec };
  expect(wouldReinstall(object, { namespace, name })).toBe(expected);
});
