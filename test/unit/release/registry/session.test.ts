import { expect, test } from "vitest";
import { pullRelease } from "../../../../src/release/registry/pull.ts";
import { createAuthority } from "../../../../src/sandbox/authority.ts";
import { serve } from "../../../support/http.ts";
import { pullSecret, serveRegistry } from "../../../support/registry.ts";
import { basic, guarded } from "./fixtures.ts";

const wrongLogin = { username: "tester", password: "wrong-password" };

test("each pull secret is tried", async () => {
  const { registry, image, digest } = await guarded(basic, 'Basic realm="r"');
  const pullSecrets = [pullSecret(registry.host, wrongLogin), pullSecret(registry.host)];
  expect(await pullRelease(image, { pullSecrets })).toMatchObject({ digest });
});

test("the error says that a login was refused", async () => {
  const { registry, image } = await guarded(basic, "Basic");
  const pullSecrets = [pullSecret(registry.host, wrongLogin)];
  await expect(pullRelease(image, { pullSecrets })).rejects.toThrow(/refused the login/);
});

test("the error says that no login is configured for the registry", async () => {
  const { image } = await guarded(basic, "Basic");
  const pullSecrets = [pullSecret("other.example")];
  await expect(pullRelease(image, { pullSecrets })).rejects.toThrow(/none is configured/);
});

test("the storage that a registry redirects to gets no login, even when it asks", async () => {
  const { registry, image, layer } = await guarded(basic, "Basic");
  const storage = await serveRegistry();
  const logins: unknown[] = [];
  storage.content.set(layer, registry.content.get(layer)!);
  storage.intercept = ({ headers }) => void logins.push(headers.authorization);
  const guard = registry.intercept;
  registry.intercept = (request, response) =>
    guard(request, response) ||
    (request.url!.includes("/blobs/") && response.writeHead(307, { location: storage.url + request.url }).end());
  const options = { pullSecrets: [pullSecret(registry.host)] };
  await pullRelease(image, options);
  storage.intercept = ({ headers }, response) => logins.push(headers.authorization) && response.writeHead(401).end();
  await expect(pullRelease(image, options)).rejects.toThrow(/answered 401/);
  expect(logins).toEqual([undefined, undefined]);
});

const otherLogin = { username: "other", password: "another password" };
const otherBasic = `Basic ${btoa("other:another password")}`;

/** A registry that needs a login, and then redirects to `path` on another, which needs a token from its own service. */
async function redirecting(path: string) {
  const seen = { tokens: [] as string[], second: new Set<unknown>() };
  const tokens = await serve(({ url, headers }, response) => {
    seen.tokens.push(`${headers.authorization} ${decodeURIComponent(url!)}`);
    response.end('{"token":"second"}');
  });
  const { registry: second, digest } = await guarded("Bearer second", `Bearer realm="${tokens.url}"`);
  const guard = second.intercept;
  second.intercept = (request, response) => seen.second.add(request.headers.authorization) && guard(request, response);
  const first = await serve(({ url, headers }, response) => {
    if (headers.authorization !== basic) response.writeHead(401, { "www-authenticate": "Basic" }).end();
    else response.writeHead(307, { location: second.url + url!.replace("/v2/front", path) }).end();
  });
  const pullSecrets = [pullSecret(first.host), pullSecret(second.host, otherLogin)];
  return { image: `${first.host}/front:1`, digest, pullSecrets, seen };
}

test("a registry that is redirected to gets its own login, once", async () => {
  const { image, digest, pullSecrets, seen } = await redirecting("/v2/team/release");
  expect(await pullRelease(image, { pullSecrets })).toMatchObject({ digest });
  expect(seen.tokens).toEqual([`${otherBasic} /?scope=repository:team/release:pull`]);
  expect([...seen.second]).toEqual([undefined, "Bearer second"]);
});

test("a registry that is redirected to, and has no login, is asked for an anonymous token", async () => {
  const { image, pullSecrets, seen } = await redirecting("/v2/team/release");
  await pullRelease(image, { pullSecrets: pullSecrets.slice(0, 1) });
  expect(seen.tokens).toEqual(["undefined /?scope=repository:team/release:pull"]);
});

test("a host that is no registry gets only an anonymous token", async () => {
  const { image, pullSecrets, seen } = await redirecting("/bucket");
  await pullRelease(image, { pullSecrets });
  expect(seen.tokens).toEqual(["undefined /"]);
});

test("the error names the registry that needs a login, when that is the second", async () => {
  const { registry: second } = await guarded(basic, "Basic");
  const first = await serve(({ url }, response) => response.writeHead(307, { location: second.url + url }).end());
  await expect(pullRelease(`${first.host}/front:1`, { pullSecrets: [pullSecret(first.host)] })).rejects.toThrow(
    `${second.host} needs a login to pull from front, and none is configured for it`,
  );
});

const authority = await createAuthority("private");
const identity = await authority.issue("localhost");

test("a private CA is trusted when it is given", async () => {
  const image = `${(await serveRegistry(identity)).host}/release:1`;
  await expect(pullRelease(image, { ca: authority.cert })).rejects.toThrow(/manifest 1 was not found/);
});

test("an untrusted certificate causes no fallback to plain HTTP", async () => {
  const image = `${(await serveRegistry(identity)).host}/release:1`;
  await expect(pullRelease(image, { plainHttp: true })).rejects.toThrow(/certificate is not trusted/);
});

test.each([
  ["A host's own CA", (host: string) => ({ hostCas: new Map([[host, authority.cert]]) })],
  ["Being insecure", (host: string) => ({ insecureRegistries: [host] })],
])("%s does not extend to the host that it redirects to", async (_, trusting) => {
  const [first, second] = [await serveRegistry(identity), await serveRegistry(identity)];
  const pull = () => pullRelease(`${first.host}/release:1`, trusting(first.host));
  await expect(pull()).rejects.toThrow(/manifest 1 was not found/);
  first.intercept = ({ url }, response) => response.writeHead(307, { location: second.url + url }).end();
  await expect(pull()).rejects.toThrow(new RegExp(`${second.host}.*certificate is not trusted`));
});

test("a redirect to a host that is down causes no fallback to plain HTTP", async () => {
  const { host } = await serve((_, out) => out.writeHead(307, { location: "https://127.0.0.1:1/" }).end(), identity);
  await expect(pullRelease(`${host}/release:1`, { ca: authority.cert })).rejects.toThrow(/:1 cannot be reached/);
});

test.each([403, 404])(
  "a registry that challenges only at /v2/, and otherwise answers %i, gets the login",
  async (status) => {
    const { registry, image, digest } = await guarded(basic, "Basic");
    registry.intercept = ({ headers, url }, response) =>
      headers.authorization !== basic &&
      (url === "/v2/" ? response.writeHead(401, { "www-authenticate": "Basic" }) : response.writeHead(status)).end();
    expect(await pullRelease(image, { pullSecrets: [pullSecret(registry.host)] })).toMatchObject({ digest });
    await expect(pullRelease(image, { pullSecrets: [pullSecret(registry.host, wrongLogin)] })).rejects.toThrow(
      status === 403 ? "refused the login" : "not found",
    );
  },
);
