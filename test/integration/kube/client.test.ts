import { describe, expect, test } from "vitest";
import { kinds } from "../../../src/api/kinds.ts";
import { refOf } from "../../../src/api/object.ts";
import { withClient } from "../../../src/cli/cluster.ts";
import { auditMark, writesBy } from "../../support/audit.ts";
import { useCluster } from "../../support/cluster.ts";
import { isKubernetes129 } from "../../support/kubernetes.ts";
import { configMap, configMapsOf, proxied } from "../../unit/kube/fixtures.ts";

// Admission policies are beta in 1.29, and off by default.
const beta = ["--feature-gates=ValidatingAdmissionPolicy=true", "--runtime-config=api/beta=true"];
const cluster = useCluster(isKubernetes129 ? { apiServerArgs: beta } : {});

test("an object is created, read, replaced, patched, applied and deleted", async () => {
  const { admin } = cluster;
  const object = configMap("life", "a", { one: "1" });
  const ref = refOf(object);
  const created = await admin.create(object);
  await expect(admin.create(object)).rejects.toMatchObject({ code: 409, reason: "AlreadyExists" });
  await admin.replace({ ...created, data: { two: "2" } });
  await expect(admin.replace(created)).rejects.toMatchObject({ code: 409, reason: "Conflict" });
  await admin.patch(ref, { data: { three: "3" } });
  await admin.apply({ ...object, data: { two: "taken" } }, { fieldManager: "other" });
  expect((await admin.get(ref))?.data).toEqual({ two: "taken", three: "3" });
  expect(Object.keys((await admin.get(ref, { metadataOnly: true }))!).toSorted()).toEqual([
    "apiVersion",
    "kind",
    "metadata",
  ]);
  await expect(admin.delete(ref, { uid: "another" })).rejects.toMatchObject({ code: 409 });
  expect([await admin.delete(ref), await admin.delete(ref), await admin.get(ref)]).toEqual([true, false, undefined]);
});

test("an apply stores every character as it was given", async () => {
  const text = `${String.fromCodePoint(...Array.from({ length: 256 }, (_, code) => code))}\u2028 \u2029\ufeff\uffff😀`;
  const data = { text, yes: "yes", large: "é😀".repeat(100_000) };
  expect((await cluster.admin.apply(configMap("text", "a", data))).data).toEqual(data);
});

test("unknown fields are a warning, or an error when strict", async () => {
  const object = { ...configMap("unknown", "a"), extra: 1, "é, too": 2 };
  const warnings: string[] = [];
  await cluster.admin.create(object, { dryRun: true, onWarning: (warning) => warnings.push(warning) });
  expect(warnings).toEqual(['unknown field "extra"', 'unknown field "é, too"']);
  await expect(cluster.admin.create(object, { strict: true })).rejects.toMatchObject({ code: 400 });
});

test("a dry run stores nothing", async () => {
  const object = configMap("dry", "a");
  await cluster.admin.create(object, { dryRun: true });
  expect(await cluster.admin.get(refOf(object))).toBeUndefined();
});

test("a name cannot address the collection or another path", async () => {
  const ref = { ...kinds.configMap, namespace: "default" };
  for (const name of ["", ".."])
    await expect(cluster.admin.delete({ ...ref, name })).rejects.toThrow("cannot be the name");
  const kept = await cluster.admin.create(configMap("path", "a"));
  expect(await cluster.admin.delete({ ...ref, name: "path-a?x=" })).toBe(false);
  expect(await cluster.admin.get(refOf(kept))).toEqual(kept);
});

test("a kind that is not served reads as absent and refuses writes", async () => {
  const object = { apiVersion: "absent.test/v1", kind: "Widget", metadata: { name: "a" } };
  expect(await cluster.admin.get(refOf(object))).toBeUndefined();
  await expect(cluster.admin.apply(object)).rejects.toMatchObject({ code: 404, reason: "KindNotServed" });
});

test("a list holds every page, even when the next page has expired", async (context) => {
  await Promise.all(Array.from({ length: 501 }, (_, index) => cluster.admin.create(configMap("many", `${index}`))));
  const { items } = await cluster.admin.list(configMapsOf("many"), { metadataOnly: true });
  expect(new Set(items.map(({ kind, metadata }) => `${kind} ${metadata.name}`)).size).toBe(501);
  const { proxy, client } = await proxied(cluster.sandbox, context);
  proxy.setRule(({ query }) => (query.has("continue") ? { status: 410 } : undefined));
  expect((await client.list(configMapsOf("many"), { metadataOnly: true })).items).toEqual(items);
});

test("a command waits out a 429 that names a wait, and no other refusal", async (context) => {
  const { proxy } = await proxied(cluster.sandbox, context);
  const object = configMap("patient", "a");
  const faults = [{ status: 429 }, { status: 500, retryAfter: 1 }, { status: 429, retryAfter: 1 }];
  proxy.setRule(({ method }) => (method === "POST" ? faults.shift() : undefined));
  const create = () => withClient({ kubeconfig: proxy.kubeconfig }, (client) => client.create(object));
  await expect(create()).rejects.toMatchObject({ code: 429 });
  await expect(create()).rejects.toMatchObject({ code: 500 });
  expect(await create()).toEqual(await cluster.admin.get(refOf(object)));
});

describe.each([false, true])("with only HTTP/1.1: %s", (http1Only) => {
  test.for([[{ loseReply: true }], [{ status: 503, retryAfter: 1 }]])(
    "after %j a command sends a read or a dry run again, and no write",
    async ([fault], context) => {
      const { proxy } = await proxied(cluster.sandbox, context, { http1Only });
      const object = await cluster.admin.apply(configMap(`resend-${http1Only}`, "a"));
      await withClient({ kubeconfig: proxy.kubeconfig }, async (client) => {
        await client.get(refOf(object));
        const failed = new Set();
        proxy.setRule(({ method }) => (failed.has(method) ? undefined : (failed.add(method), fault)));
        const [read, dryRun] = [client.get(refOf(object)), client.patch(refOf(object), {}, { dryRun: true })];
        expect(await Promise.all([read, dryRun])).toEqual([object, object]);
        await expect(client.replace(object)).rejects.toMatchObject({ code: fault.status ?? 0 });
      });
    },
  );

  test("a refusal, a timeout or a lost response is an error that is not retried", async (context) => {
    const { proxy, client } = await proxied(cluster.sandbox, context, { http1Only });
    const object = configMap(`faults-${http1Only}`, "a");
    await client.get(refOf(object));
    const mark = auditMark(cluster.sandbox);
    proxy.setRule(() => ({ status: 429, retryAfter: 2 }));
    await expect(client.apply(object)).rejects.toMatchObject({ code: 429, retryAfterMs: 2000 });
    proxy.setRule(() => ({ hang: true }));
    await expect(client.apply(object, { timeoutMs: 100 })).rejects.toThrow("no answer in 0.1 s");
    await expect(client.apply(object, { signal: AbortSignal.abort() })).rejects.toThrow("cancelled");
    proxy.setRule(() => ({ loseReply: true }));
    await expect(client.apply(object)).rejects.toMatchObject({ code: 0 });
    await expect
      .poll(() => writesBy(cluster.sandbox, "operator", mark))
      .toMatchObject([{ verb: "patch", resource: "configmaps", name: object.metadata.name, code: 201 }]);
  });

  test("a request keeps its own deadline while the connection is being made", async (context) => {
    const { proxy, client } = await proxied(cluster.sandbox, context, { http1Only });
    proxy.stall();
    await expect(client.requests.json("GET", "/version", { timeoutMs: 100 })).rejects.toThrow("no answer in 0.1 s");
    proxy.resume();
    expect(await client.requests.json("GET", "/version")).toMatchObject({ major: "1" });
  });

  test("a fence stops writes and lets reads pass", async (context) => {
    const { client } = await proxied(cluster.sandbox, context, { http1Only });
    const object = await client.create(configMap(`fence-${http1Only}`, "a"));
    const fenced = client.fenced(() => expect.unreachable("fenced"));
    await expect(fenced.patch(refOf(object), { data: { a: "b" } })).rejects.toThrow("fenced");
    await expect(fenced.delete(refOf(object))).rejects.toThrow("fenced");
    expect(await fenced.get(refOf(object))).toEqual(object);
  });
});

describe("what the server says of a Secret never holds its value", () => {
  const secret = (name: string, rest: object) => ({
    ...kinds.secret,
    metadata: { namespace: "default", name },
    ...rest,
  });
  const textOf = (error: Error) => error.message + JSON.stringify(error);

  test.each([
    ["has the wrong type", { stringData: { a: 7654321 } }],
    ["is in place of the map", { stringData: "7654321" }],
    ["is not base64", { data: { a: "7654321!" } }],
    [
      "is not a registry login",
      { type: "kubernetes.io/dockerconfigjson", stringData: { ".dockerconfigjson": "7654321" } },
    ],
  ])("when the value %s", async (_, rest) => {
    for (const verb of ["apply", "create"] as const) {
      const error = await cluster.admin[verb](secret("bad", rest)).then(() => "accepted", textOf);
      expect(error).toContain("the server refused the Secret");
      expect(error).not.toContain("7654321");
    }
  });

  test.for([
    ["Deny", "Invalid"],
    ["Deny", "RequestEntityTooLarge"],
    ["Warn", "Invalid"],
  ])("when a policy quotes it: %s, %s", async ([action, reason]) => {
    const name = `${action}-${reason}`.toLowerCase();
    const envelope = {
      apiVersion: `admissionregistration.k8s.io/${isKubernetes129 ? "v1beta1" : "v1"}`,
      metadata: { name },
    };
    const resourceRules = [
      { apiGroups: [""], apiVersions: ["v1"], operations: ["*"], resources: ["secrets"], resourceNames: [name] },
    ];
    const validations = [{ expression: "false", messageExpression: "'saw ' + string(object.data.a)", reason }];
    await cluster.admin.create({
      ...envelope,
      kind: "ValidatingAdmissionPolicy",
      spec: { matchConstraints: { resourceRules }, validations },
    });
    await cluster.admin.create({
      ...envelope,
      kind: "ValidatingAdmissionPolicyBinding",
      spec: { policyName: name, validationActions: [action] },
    });
    let said = "";
    const write = async () => {
      const options = { dryRun: true, onWarning: (warning: string) => (said = warning) };
      await cluster.admin
        .create(secret(name, { data: { a: "aHVudGVyMg==" } }), options)
        .catch((error) => (said = textOf(error)));
      return said;
    };
    await expect.poll(write).not.toBe("");
    expect(said).toContain("withheld");
    expect(said).not.toMatch(/hunter2|aHVudGVyMg/);
  });

  test("the error still names the field, or the missing namespace", async () => {
    await cluster.admin.create(secret("fixed", { immutable: true, stringData: { a: "1" } }));
    await expect(cluster.admin.apply(secret("fixed", { data: { a: "Mg==" } }))).rejects.toThrow(
      "data: field is immutable",
    );
    await expect(
      cluster.admin.create({ ...kinds.secret, metadata: { namespace: "absent", name: "a" } }),
    ).rejects.toThrow('namespaces "absent" not found');
  });
});
