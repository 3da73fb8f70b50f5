import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { kinds } from "../../../src/api/kinds.ts";
import { writeReleaseFolder } from "../../../src/release/format/folder.ts";
import { createAuthority } from "../../../src/sandbox/authority.ts";
import { serve } from "../../support/http.ts";
import { usePlatform } from "../../support/operator.ts";
import { buildFromPlatform } from "../../support/platform-file.ts";
import { crd, scratchFolder } from "../../support/releases.ts";

const platform = usePlatform();

test("a component installs although its webhook admits its own resource only once it has its certificate", async () => {
  const certificate = { apiVersion: "certs.example/v1", kind: "Cert", metadata: { namespace: "shop", name: "web" } };
  const basket = { apiVersion: "shop.example/v1", kind: "Basket", metadata: { namespace: "shop", name: "one" } };
  const authority = await createAuthority("webhook-ca");
  async function answer(request, response) {
    const { apiVersion, kind, request: review } = JSON.parse(await text(request));
    response.writeHead((await platform.get(certificate)) ? 200 : 503, { "content-type": "application/json" });
    response.end(JSON.stringify({ apiVersion, kind, response: { uid: review.uid, allowed: true } }));
  }
  const { url } = await serve((request, response) => void answer(request, response), await authority.issue("webhook"));
  const webhook = {
    name: "baskets.shop.example",
    sideEffects: "None",
    admissionReviewVersions: ["v1"],
    clientConfig: { url, caBundle: btoa(authority.cert) },
    rules: [{ apiGroups: ["shop.example"], apiVersions: ["v1"], operations: ["CREATE"], resources: ["baskets"] }],
  };
  const webhooks = { ...kinds.validatingWebhooks, metadata: { name: "shop" }, webhooks: [webhook] };
  const components = [
    { name: "certs", runLevel: 10, manifests: "certs.yaml" },
    { name: "shop", runLevel: 20, namespace: "shop", manifests: "shop.yaml" },
  ];
  const { files } = await buildFromPlatform(
    { components },
    {
      "certs.yaml": [crd("certs.example", "Cert")],
      "shop.yaml": [webhooks, crd("shop.example", "Basket"), basket, certificate],
    },
  );
  const dir = scratchFolder();
  writeReleaseFolder(dir, files);
  await platform.createClusterVersion();
  platform.start(dir);
  await platform.expectCompleted("1.0.0");
  expect(await platform.get(basket)).toMatchObject(basket);
});
