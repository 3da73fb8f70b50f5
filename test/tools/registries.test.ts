import { execFileSync } from "node:child_process";
import { randomBytes, randomUUID, sign, X509Certificate } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createAuthority } from "../../src/sandbox/authority.ts";
import { resolveDigest } from "../../src/release/registry/locate.ts";
import { pullRelease } from "../../src/release/registry/pull.ts";
import { pushRelease } from "../../src/release/registry/push.ts";
import { parseTrustedKey } from "../../src/release/signatures/trust.ts";
import { verifyRelease } from "../../src/release/signatures/verify.ts";
import { keelson } from "../support/cli.ts";
import { serve } from "../support/http.ts";
import { asText, tar } from "../support/layers.ts";
import { login, pullSecret, startRegistry } from "../support/registry.ts";
import { namespace, releaseFiles, scratchFolder, writeFiles, writeRelease } from "../support/releases.ts";
import { cosignKey } from "../support/signing.ts";
import { outsideTools } from "./outside.ts";

const spec = { version: "1.0.0", files: { "0000_10_a_namespace.yaml": [namespace("a")] } };
const encode = (value: object) => Buffer.from(JSON.stringify(value)).toString("base64url");

/** The real registry with token authentication, and a token service that grants `login` whatever it asks for. */
async function startWithTokens() {
  const authority = await createAuthority("tokens");
  const identity = await authority.issue("localhost");
  const logins = new Set<unknown>();
  const tokens = await serve(({ url, headers }, response) => {
    logins.add(headers.authorization);
    const isKnown = headers.authorization === `Basic ${btoa(`${login.username}:${login.password}`)}`;
    const scopes = isKnown ? new URL(url!, "https://tokens.test").searchParams.getAll("scope") : [];
    const access = scopes.map((s) => s.split(":")).map(([type, name, to]) => ({ type, name, actions: to!.split(",") }));
    const header = { typ: "JWT", alg: "ES256", x5c: [new X509Certificate(identity.cert).raw.toString("base64")] };
    const exp = Math.floor(Date.now() / 1000) + 3600;
    const body = `${encode(header)}.${encode({ iss: "test", aud: "test", exp, jti: randomUUID(), access })}`;
    const signature = sign("sha256", Buffer.from(body), { key: identity.key, dsaEncoding: "ieee-p1363" });
    response.end(JSON.stringify({ token: `${body}.${signature.toString("base64url")}` }));
  }, identity);
  const rootcertbundle = join(writeFiles(scratchFolder(), [["ca", authority.cert]]), "ca");
  const token = { realm: tokens.url, service: "test", issuer: "test", rootcertbundle };
  const registry = await startRegistry({ secure: true, auth: { token } });
  onTestFinished(registry.stop);
  return { host: registry.host, ca: registry.ca + authority.cert, identity, logins };
}

test("a release is pushed, signed and read with tokens, directly and through a registry that redirects", async () => {
  const { host, ca, identity, logins } = await startWithTokens();
  const [access, key] = [{ ca, pullSecrets: [pullSecret(host)] }, cosignKey()];
  const { image, digest } = await pushRelease(writeRelease(spec), `${host}/team/release`, access);
  await key.sign(image, access);
  expect(await resolveDigest(`${host}/team/release:1.0.0`, access)).toBe(digest);
  await expect(pullRelease(image, { ca })).rejects.toThrow(/needs a login/);

  const frontLogin = `Basic ${btoa("front:only")}`;
  const front = await serve(({ url, headers }, response) => {
    if (headers.authorization !== frontLogin) response.writeHead(401, { "www-authenticate": "Basic" }).end();
    else response.writeHead(307, { location: `https://${host}${url!.replace("/v2/", "/v2/team/")}` }).end();
  }, identity);
  access.pullSecrets.push(pullSecret(front.host, { username: "front", password: "only" }));
  const trusted = [{ keys: [await parseTrustedKey(key.publicKey)] }];
  expect(await pullRelease(`${front.host}/release:1.0.0`, access)).toMatchObject({ digest });
  expect(await verifyRelease(`${front.host}/release@${digest}`, { ...access, trusted })).toMatchObject({ digest });
  expect(logins).not.toContain(frontLogin);
});

test("a layer that zstd compressed and crane pushed is read from a registry and a file, and serves as a base", async () => {
  const registry = await startRegistry({ secure: true });
  onTestFinished(registry.stop);
  const { env, run } = outsideTools(registry);
  const release = async (...args: string[]) => {
    const { code, stdout, stderr } = await keelson(["release", ...args], { env });
    if (code !== 0) throw new Error(stderr);
    return stdout.trim();
  };
  const [dir, image] = [scratchFolder(), `${registry.host}/zstd:1`];
  const files = {
    ...asText(releaseFiles(spec)),
    "manifests/notes.txt": randomBytes(2 ** 20)
      .toString("hex")
      .repeat(3),
  };
  const archive = await tar(files);
  const frames = [archive.subarray(0, 1000), archive.subarray(1000)].map((input) =>
    execFileSync("zstd", ["-9", "--long=27"], { input, maxBuffer: 2 ** 24 }),
  );
  writeFileSync(join(dir, "layer"), Buffer.concat(frames));
  await run("crane", "append", "--oci-empty-base", "-f", join(dir, "layer"), "-t", image);

  for (const source of [image, await release("push", image, join(dir, "release.tar"))]) {
    const out = scratchFolder();
    await release("extract", source, out);
    for (const [path, text] of Object.entries(files)) expect(readFileSync(join(out, path), "utf8") === text).toBe(true);
  }
  const based = await release("push", writeRelease(spec), `${registry.host}/based`, "--base", image);
  const layersOf = async (name: string) => JSON.parse(await run("crane", "manifest", name)).layers;
  expect((await layersOf(based))[0]).toEqual((await layersOf(image))[0]);
  expect(JSON.parse(await release("info", based, "-o", "json")).version).toBe("1.0.0");
});
