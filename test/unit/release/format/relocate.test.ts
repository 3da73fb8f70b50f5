import { expect, test } from "vitest";
import { resolveManifests } from "../../../../src/desired/values/resolve.ts";
import { packRelease, unpackRelease } from "../../../../src/release/archive/pack.ts";
import { readReleaseFolder } from "../../../../src/release/format/folder.ts";
import { parseRelease } from "../../../../src/release/format/parse.ts";
import { bodyOf } from "../../../../src/release/format/release.ts";
import { imagesFromFile, readImagesFrom, relocator, withImagesFrom } from "../../../../src/release/format/relocate.ts";
import { writeCopiedImages } from "../../../../src/release/images/copied.ts";
import { pullRelease } from "../../../../src/release/registry/pull.ts";
import { declarationsFile, writeDeclarations } from "../../../../src/release/values/declarations.ts";
import { buildPlan } from "../../../../src/rollout/plan/plan.ts";
import { toYaml } from "../../../../src/yaml/parse.ts";
import { pushLayers, references, repositoryAt } from "../../../support/layers.ts";
import { serveRegistry } from "../../../support/registry.ts";
import {
  annotated,
  configMap,
  deployment,
  job,
  profileAnnotation,
  releaseFiles,
  writeRelease,
} from "../../../support/releases.ts";

const [digest, other] = ["a", "b"].map((digit) => `sha256:${digit.repeat(64)}`);
const site = "site.example:5000/platform";
const web = `vendor.example/web@${digest}`;
const copy = `${site}@${digest}`;
const relocate = relocator([web, "vendor.example/loose:1", `vendor.example:443/db:2@${other}`], site);

test.each([
  [web, copy],
  [`vendor.example/web:1.2@${digest}`, `${site}:1.2@${digest}`],
  [`vendor.example:443/db@${other}`, `${site}@${other}`],
  [`--image=${web},${web}`, `--image=${copy},${copy}`],
  [`{"image":"${web}"}\n${web}.`, `{"image":"${copy}"}\n${copy}.`],
  [`\${IMAGE:-${web}} docker://${web}`, `\${IMAGE:-${copy}} docker://${copy}`],
  [JSON.stringify(`a\n${web}`), JSON.stringify(`a\n${copy}`)],
])("the location changes in %s", (text, expected) => {
  expect(relocate(text)).toBe(expected);
});

test.each([
  `vendor.example/web@${other}`,
  `vendor.example/web:1`,
  `vendor.example/loose:1`,
  `vendorXexample/web@${digest}`,
  `vendor.example/web2@${digest}`,
  `${web}0`,
  `my${web}`,
  `eu.${web}`,
  `eu-${web}`,
  `proxy.example/${web}`,
  `\${keelson.proxy}/${web}`,
  `\${keelson.prefix}${web}`,
])("%s is left alone", (text) => {
  expect(relocate(text)).toBe(text);
});

test("objects, templates, values and the list of images all name the copies, also once stored", async () => {
  const template = configMap("shop", "template", { web: "WEB", own: "{{.ReleaseImage}}" });
  const parameters = {
    free: { type: "string", default: web },
    fixed: { type: "string", default: web, enum: [web] },
  };
  const files = releaseFiles({
    version: "1.0.0",
    images: { web },
    files: {
      "manifests/a.yaml": toYaml(annotated(template, profileAnnotation)).replace("WEB", '{{index .Images "web"}}'),
      "b.yaml": [deployment("shop", "web", { image: web, args: [`--helper=${web}`] })],
      [declarationsFile]: writeDeclarations(parameters, {
        "self-managed-high-availability": { "web.config": { type: "base64", of: `image: ${web}` } },
      }),
    },
  });
  const packed = await packRelease(withImagesFrom(files, site));
  const image = `vendor.example/platform@${other}`;
  const release = parseRelease(await unpackRelease(packed.bytes, packed.digest), { image });
  expect(release).toMatchObject({ image, imagesFrom: site, images: { web: copy } });
  expect(release.manifests.map(bodyOf)).toMatchObject([
    { data: { web: copy, own: `${site}@${other}` } },
    { spec: { template: { spec: { containers: [{ image: copy, args: [`--helper=${copy}`] }] } } } },
  ]);
  expect(release.declarations).toMatchObject({
    parameters: { free: { default: copy }, fixed: { default: web } },
    definitions: { "web.config": { of: `image: ${copy}` } },
  });
  expect(withImagesFrom(withImagesFrom(files, site), undefined)).toEqual(files);
});

test.each([false, true])("a Job keeps the digest that marks it as finished (with a secret value: %s)", (secret) => {
  const files = releaseFiles({
    version: "1.0.0",
    images: { web },
    files: {
      "a.yaml": [job("shop", "migrate", { image: web, args: ["${keelson.name}", `vendor.example/web:1@${digest}`] })],
      [declarationsFile]: writeDeclarations({ name: { type: "string", secret } }, {}),
    },
  });
  const [before, after, changed] = [
    [undefined, "a"],
    [site, "a"],
    [site, "b"],
  ].map(([repository, name]) => {
    const { manifests, declarations } = parseRelease(withImagesFrom(files, repository), { image: "" });
    const values = { salt: "salt", parameters: { name }, generated: {} };
    return buildPlan(resolveManifests(manifests, declarations, values), "Updating").steps[0];
  });
  expect(after.runDigest).not.toBe(before.runDigest);
  expect(after.finishedDigest).toBe(before.runDigest);
  expect(changed.finishedDigest).not.toBe(before.runDigest);
});

test.each([
  [{ format: 2, repository: site }, /needs a newer Keelson/],
  [{ format: 1, repository: `${site}@${other} ` }, /no tag or digest/],
])("a stored %j is refused", (content, message) => {
  expect(() => readImagesFrom(new Map([[imagesFromFile, Buffer.from(JSON.stringify(content))]]))).toThrow(message);
});

test("neither an image nor a folder can say where its images are", async () => {
  const content = JSON.stringify({ format: 1, repository: site });
  const folder = writeRelease({ version: "1.0.0", files: { [imagesFromFile]: content } });
  expect(readImagesFrom(await readReleaseFolder(folder))).toBeUndefined();
  const image = `${(await serveRegistry()).host}/platform:1`;
  await pushLayers(image, [{ [references]: "refs", [imagesFromFile]: content }]);
  expect([...(await pullRelease(image)).files.keys()]).toEqual([references]);
});

test("the copies are where the release was found, and an outage there does not bring the originals back", async () => {
  const [vendor, mirror] = [await serveRegistry(), await serveRegistry()];
  const [image, mirrored] = [`${vendor.host}/platform:1`, `${mirror.host}/copies/platform`];
  const options = { mirrors: [{ source: vendor.host, mirrors: [`${mirror.host}/copies`] }] };
  const imagesFrom = async () => readImagesFrom((await pullRelease(image, options)).files);
  await pushLayers(image, [{ [references]: "refs" }]);
  const release = await pushLayers(`${mirrored}:1`, [{ [references]: "refs" }]);
  expect(await imagesFrom()).toBeUndefined();
  await writeCopiedImages(repositoryAt(mirrored), release.digest, {});
  expect(await imagesFrom()).toEqual({ format: 1, repository: mirrored });

  mirror.intercept = ({ url }, response) => url!.includes(release.layers[0].digest) && response.writeHead(403).end();
  await expect(imagesFrom()).rejects.toThrow(`${mirrored} may have them`);
  let isDown = false;
  mirror.intercept = ({ url }, response) => (isDown ||= url!.endsWith(".images")) && response.writeHead(403).end();
  await expect(imagesFrom()).rejects.toThrow(/cannot tell whether it has the release's images.*403/);
  // One lookup is a HEAD and a GET.
  let refusals = 2;
  mirror.intercept = ({ url }, response) => url!.endsWith(".images") && refusals-- > 0 && response.writeHead(403).end();
  expect(await imagesFrom()).toEqual({ format: 1, repository: mirrored });
});

test.each([200, 400, 401, 403, 502])(
  "a registry that answers %i for a tag that it lacks has no copies",
  async (status) => {
    const registry = await serveRegistry();
    const { digest } = await pushLayers(`${registry.host}/platform:1`, [{ [references]: "refs" }]);
    registry.intercept = ({ url }, response) => url!.endsWith(".images") && response.writeHead(status).end("<html>");
    const { files } = await pullRelease(`${registry.host}/platform@${digest}`);
    expect([...files.keys()]).toEqual([references]);
  },
);
