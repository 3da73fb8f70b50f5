import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { connect, createServer } from "node:tls";
import { expect, test } from "vitest";
import { supersedes } from "../../../../src/desired/values/pem.ts";
import { resolveManifest } from "../../../../src/desired/values/resolve.ts";
import { toManifest } from "../../../../src/release/format/manifest.ts";
import { inHookOrder } from "../../../../src/rollout/plan/hook-order.ts";
import { annotated } from "../../../support/releases.ts";
import { object, ref, valuesCluster } from "../../../support/generated.ts";

const day = 86_400_000;
const serverAuth = "1.3.6.1.5.5.7.3.1";
const ec = { type: "key", algorithm: "ec", curve: "P-256", encoding: "sec1" };
const common = { type: "certificate", ipAddresses: [], lifetimeSeconds: 365 * 86_400, extendedKeyUsages: [serverAuth] };

function release({ key = ec, selfSigned = false } = {}) {
  const authority = {
    "ca.key": key,
    "ca.crt": { ...common, key: "ca.key", subject: [["CN", "web-ca"]], dnsNames: [], isCa: true, keyUsages: 37 },
  };
  const leaf = { ...common, key: "tls.key", subject: [["CN", "web"]], isCa: false, keyUsages: 5 };
  return {
    definitions: {
      "tls.crt": {
        ...leaf,
        dnsNames: ["web.shop.svc", `web.${ref("domain")}`],
        ...(!selfSigned && { issuer: "ca.crt" }),
      },
      "tls.key": key,
      "ca.encoded": { type: "base64", of: ref(selfSigned ? "tls.crt" : "ca.crt") },
      ...(!selfSigned && authority),
    },
    bodies: [
      object("Secret", "tls", { stringData: { cert: ref("tls.crt"), key: ref("tls.key") } }),
      object("Webhooks", "web", { webhooks: [{ name: "a", clientConfig: { caBundle: ref("ca.encoded") } }] }),
    ],
  };
}

const decode = (text) => Buffer.from(text, "base64").toString();

/** Runs the release, and gives what the server and its clients then have. */
async function step(cluster, which, { domain = "one", write = true } = {}) {
  const { renewAt } = await cluster.run(which, { parameters: { domain }, write });
  const { cert, key } = cluster.objects.get("Secret shop/tls").data;
  const ca = decode(cluster.objects.get("Webhooks shop/web").webhooks[0].clientConfig.caBundle);
  return { cert: decode(cert), key: decode(key), ca, renewAt };
}

/** Handshakes use the real clock, so these clusters begin 300 days ago: at present, old and new certificates are valid. */
const past = () => Date.now() - 300 * day;

/** A cluster that has the objects and, as after Helm, no record of the CA's key. */
async function installedByHelm(which, now = past()) {
  const helm = valuesCluster([], now);
  const before = await step(helm, which);
  return { before, cluster: valuesCluster([...helm.objects.values()], now) };
}

async function handshake({ cert, key }, { ca }, servername = "web.shop.svc") {
  const server = createServer({ cert, key }, (socket) => socket.end()).listen(0, "127.0.0.1");
  await once(server, "listening");
  const socket = connect({ host: "127.0.0.1", port: server.address().port, ca, servername });
  const outcome = await once(socket, "secureConnect").then(
    () => "trusted",
    ({ code }) => code,
  );
  socket.destroy();
  server.close();
  return outcome;
}

/** Follows `renewAt` up to the present. Between two steps, either side may get its change first. */
async function expectUnbrokenRenewal(cluster, which, first) {
  const steps = [first];
  while (steps.at(-1).renewAt < Date.now()) {
    cluster.now = steps.at(-1).renewAt;
    const [before, after] = [steps.at(-1), await step(cluster, which)];
    expect([await handshake(before, after), await handshake(after, before)]).toEqual(["trusted", "trusted"]);
    steps.push(after);
  }
  const last = steps.at(-1);
  expect([await handshake(first, last), await handshake(last, last)]).toEqual(["trusted", "trusted"]);
  expect(Date.parse(new X509Certificate(last.cert).validTo)).toBeGreaterThan(Date.now() + 300 * day);
  return last;
}

test.each([
  [{ type: "key", algorithm: "rsa", bits: 2048, encoding: "pkcs1" }, "RSA PRIVATE KEY"],
  [{ ...ec, curve: "secp384r1" }, "EC PRIVATE KEY"],
  [{ type: "key", algorithm: "ed25519", encoding: "pkcs8" }, "PRIVATE KEY"],
])("a cluster gets the chain that the release describes, with keys of %j", async (key, label) => {
  const cluster = valuesCluster();
  const made = await step(cluster, release({ key }));
  expect(made.key).toContain(`BEGIN ${label}`);
  const leaf = new X509Certificate(made.cert);
  expect([leaf.subject, leaf.issuer, leaf.ca, leaf.keyUsage]).toEqual(["CN=web", "CN=web-ca", false, [serverAuth]]);
  expect(Date.parse(leaf.validTo) - Date.parse(leaf.validFrom)).toBe(365 * day);
  expect(await handshake(made, made, "web.one")).toBe("trusted");
  expect(await handshake(made, await step(valuesCluster(), release()))).not.toBe("trusted");
  const { stored } = Object.assign(cluster, { reads: 0, now: cluster.now + day });
  expect(await step(cluster, release({ key }))).toEqual(made);
  expect([cluster.stored, cluster.reads]).toEqual([stored, 0]);
});

test("new names get a new certificate from the same CA, and going back gives the earlier one", async () => {
  const cluster = valuesCluster();
  const one = await step(cluster, release());
  expect(await handshake(await step(cluster, release(), { domain: "two" }), one, "web.two")).toBe("trusted");
  expect(await step(cluster, release())).toEqual(one);
});

test("a CA whose key is known is renewed with that key", async () => {
  const cluster = valuesCluster([], past());
  const first = await step(cluster, release());
  const last = await expectUnbrokenRenewal(cluster, release(), first);
  expect(last.ca).not.toBe(first.ca);
  expect(await handshake(last, first)).toBe("trusted");
});

test("Helm's certificate is kept, and later replaced in stages", async () => {
  const { cluster, before } = await installedByHelm(release());
  expect(await step(cluster, release())).toEqual(before);
  const last = await expectUnbrokenRenewal(cluster, release(), before);
  cluster.now = last.renewAt;
  expect((await step(cluster, release())).ca.match(/BEGIN/g)).toHaveLength(1);
});

// The API server trusts a certificate that is itself in the bundle. OpenSSL looks only at the first with its subject.
test("a self-signed certificate is in the bundle before it is served, and the old one stays there", async () => {
  const which = release({ selfSigned: true });
  const { cluster, before } = await installedByHelm(which);
  const served = ({ cert }) => new X509Certificate(cert).toString();
  const steps = [await step(cluster, which)];
  while (served(steps.at(-1)) === served(before) && (cluster.now = steps.at(-1).renewAt) < Date.now())
    steps.push(await step(cluster, which));
  const [staged, renewed] = steps.slice(-2);
  expect(served(renewed)).not.toBe(served(before));
  expect(staged.ca).toContain(served(renewed));
  expect(renewed.ca).toContain(served(before));
});

test("a server keeps its certificate while the new CA has not reached the bundle", async () => {
  const { cluster, before } = await installedByHelm(release());
  cluster.now = (await step(cluster, release())).renewAt;
  for (let round = 0; round < 3; round++, cluster.now += day) await step(cluster, release(), { write: false });
  expect((await step(cluster, release())).cert).toBe(before.cert);
});

test("new names for Helm's certificate wait for the new CA to be trusted", async () => {
  const { cluster, before } = await installedByHelm(release(), Date.now() - day);
  const steps = [await step(cluster, release())];
  do steps.push(await step(cluster, release(), { domain: "two" }));
  while (steps.at(-1).cert === before.cert && (cluster.now = steps.at(-1).renewAt) < Date.now());
  expect(await handshake(steps.at(-1), steps.at(-2), "web.two")).toBe("trusted");
});

test("Helm's certificate is not renewed by the install, even if it is due, unless it has expired", async () => {
  const [due, expired] = [await installedByHelm(release()), await installedByHelm(release(), Date.now() - 400 * day)];
  due.cluster.now = expired.cluster.now = Date.now();
  expect(await step(due.cluster, release())).toEqual({ ...due.before, renewAt: due.cluster.now + day });
  const renewed = await step(expired.cluster, release());
  expect(await handshake(renewed, renewed)).toBe("trusted");
});

test("what a renewal changes supersedes what was there, so that adoption does not exempt it", async () => {
  const { cluster, before } = await installedByHelm(release(), Date.now() - 400 * day);
  const other = await step(valuesCluster(), release());
  cluster.now = Date.now();
  const renewed = await step(cluster, release());
  const renamed = await step(cluster, release(), { domain: "two" });
  const pairs = [
    [renewed.ca, before.ca],
    [renamed.cert, renewed.cert],
    [other.cert, renewed.cert],
    [renamed.cert, renewed.cert + renewed.key],
  ];
  expect(pairs.map(([after, old]) => supersedes(after, old, Date.now()))).toEqual([true, true, false, false]);
});

test.each([
  ["tls.crt", [false]],
  ["tls.key", []],
])("an install-only hook is written again only to renew a certificate (%s)", async (name, createOnly) => {
  const { definitions } = release();
  const parameters = { domain: "one" };
  const { generated } = await valuesCluster().run(release(), { parameters });
  const body = annotated(object("Secret", "tls", { stringData: { a: ref(name) } }), {
    "keelson.dev/hook": "pre-install",
  });
  const values = { salt: "", parameters, generated };
  const manifest = resolveManifest(toManifest("a.yaml", { body, line: 1 }), { parameters: {}, definitions }, values);
  for (const event of ["upgrade", undefined] as const)
    expect(inHookOrder([manifest], event).map((entry) => entry.manifest.createOnly)).toEqual(createOnly);
});

test("a name that is not ASCII is refused, since clients could not parse the certificate", async () => {
  await expect(step(valuesCluster([], past()), release(), { domain: "bücher.example" })).rejects.toThrow(
    `needs an ASCII name in web.${ref("domain")}`,
  );
});
