import { lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { connect } from "../../../src/kube/client.ts";
import { loadCredentials } from "../../../src/kube/credentials.ts";
import { parseYamlDocuments } from "../../../src/yaml/parse.ts";
import { useCluster } from "../../support/cluster.ts";
import { useOidcProvider } from "../../support/oidc.ts";
import { kubeconfigOf, scratchFolder } from "../../unit/kube/fixtures.ts";

const provider = await useOidcProvider();
const cluster = useCluster({ apiServerArgs: provider.apiServerArgs });

function save(config: object) {
  const { server, ca } = cluster.sandbox;
  const user = { "auth-provider": { name: "oidc", config } };
  const content = {
    ...kubeconfigOf({ server, "certificate-authority-data": btoa(ca) }, user),
    preferences: { a: "no" },
  };
  const folder = scratchFolder();
  return { ...folder, content, kubeconfig: folder.write("config", content) };
}

const read = (path: string) => parseYamlDocuments(readFileSync(path, "utf8"))[0].value;
const configIn = (content) => content.users[0].user["auth-provider"].config;
const identify = async (kubeconfig: string) => (await loadCredentials({ kubeconfig })).identify(false);

test("an expired token is renewed, and the API server accepts the new one", async () => {
  const client = await connect(save(await provider.logIn("ada")));
  onTestFinished(() => client.close());
  const review = () => client.requests.json("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", { body: {} });
  // The server fetches the provider's keys in the background.
  await expect.poll(review).toMatchObject({ status: { userInfo: { username: "ada" } } });
});

test.each(["basic", "public"])("the tokens of a %s client are saved, and nothing else changes", async (client) => {
  const { dir, content, kubeconfig } = save(await provider.logIn("ada", client));
  symlinkSync(kubeconfig, join(dir, "link"));
  const { headers } = await identify(join(dir, "link"));
  const { "id-token": id, "refresh-token": refresh } = configIn(read(kubeconfig));
  expect(headers.authorization).toBe(`Bearer ${id}`);
  expect(refresh).not.toBe(configIn(content)["refresh-token"]);
  Object.assign(configIn(content), { "id-token": id, "refresh-token": refresh });
  expect(read(kubeconfig)).toEqual(content);
  expect(readdirSync(dir)).toEqual(["config", "link"]);
  expect([statSync(kubeconfig).mode & 0o777, lstatSync(join(dir, "link")).isSymbolicLink()]).toEqual([0o700, true]);
  await identify(save({ ...configIn(content), "id-token": "" }).kubeconfig);
});

test("tokens that another program has saved since are used, and the old refresh token is not", async () => {
  const { kubeconfig } = save(await provider.logIn("ada"));
  const running = await loadCredentials({ kubeconfig });
  const before = provider.refreshes();
  const other = await identify(kubeconfig);
  expect(await running.identify(false)).toEqual(other);
  expect(provider.refreshes()).toBe(before + 1);
});

test("the provider's CA may be a file", async () => {
  const paths = { "idp-certificate-authority-data": undefined, "idp-certificate-authority": provider.caFile };
  const { headers } = await identify(save({ ...(await provider.logIn("ada")), ...paths }).kubeconfig);
  expect(headers.authorization).toMatch(/^Bearer ey/);
});

test.each([
  [{ "refresh-token": "hunter2" }, /\(invalid_grant\); log in again/],
  [{ "client-secret": "hunter2" }, /\(invalid_client\); check client-id and client-secret/],
  [{ "idp-certificate-authority-data": undefined }, /cannot reach the OIDC provider.*certificate/],
  [{ "client-id": undefined }, /config is not valid: client-id/],
])("a refresh with %j fails with its cause, and leaves the file alone", async (change, cause) => {
  const { kubeconfig, content } = save({ ...(await provider.logIn("ada")), ...change });
  const message = await identify(kubeconfig).then(() => "accepted", String);
  expect(message).toMatch(cause);
  expect(message).not.toContain("hunter2");
  expect(readFileSync(kubeconfig, "utf8")).toBe(JSON.stringify(content));
});

test("the refresh token is not used while the new one could not be saved", async () => {
  const { kubeconfig, write } = save(await provider.logIn("ada"));
  write("config.lock", "");
  const before = provider.refreshes();
  await expect(identify(kubeconfig)).rejects.toThrow("config.lock exists");
  expect(provider.refreshes()).toBe(before);
});
