import { expect, test } from "vitest";
import { exemptValues } from "../../../../src/desired/values/exempt.ts";
import { resolveManifest } from "../../../../src/desired/values/resolve.ts";
import { parseRelease } from "../../../../src/release/format/parse.ts";
import { ref } from "../../../support/generated.ts";
import { deployment, releaseFiles } from "../../../support/releases.ts";
import { declaring, randomText, secret } from "../../../support/values.ts";

const files = {
  "0000_10_web_00.yaml": [
    secret("shop", "login", { token: ref("web.encoded"), host: ref("domain"), password: ref("web.password") }),
    deployment("shop", "web", { env: [{ name: "HOST", value: ref("domain") }] }),
  ],
  ...declaring(
    { token: { type: "string", secret: true, default: "" }, domain: { type: "string" } },
    { "web.password": randomText, "web.encoded": { type: "base64", of: ref("token") } },
  ),
};
const release = parseRelease(releaseFiles({ version: "1.0.0", files }), { image: "x" });
const login = { kind: "Secret", namespace: "shop", name: "login" };
const web = { group: "apps", kind: "Deployment", namespace: "shop", name: "web" };

test.each([
  [login, "data.token", ["token"]],
  [login, "stringData", ["domain", "token"]],
  [login, "data.password", []],
  [web, "spec.template.spec.containers[main].env[HOST]", ["domain"]],
  [web, "spec.template.spec.containers[other]", []],
  [web, "spec.replicas", []],
])("an exemption of %j at %s keeps out %j", (object, field, names) => {
  const found = exemptValues(release, [{ ...object, fields: [field] }]);
  expect(found.map(({ name }) => name).toSorted()).toEqual(names);
});

test.each([
  ["hunter2", ["data.token"]],
  ["", []],
])("with the secret value %j, adoption may replace %j", (token, keys) => {
  const values = { salt: "s", parameters: { token, domain: "one" }, generated: { "web.password": "sesame" } };
  expect(resolveManifest(release.manifests[0], release.declarations, values).givenKeys).toEqual(keys);
});
