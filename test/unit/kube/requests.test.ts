import { expect, test, vi } from "vitest";
import { Requests } from "../../../src/kube/requests.ts";
import { serve } from "../../support/http.ts";
import { runWithRequests } from "./subprocess.ts";

test("a process lives to see a request time out, though nothing else keeps it alive", async () => {
  const stdout = await runWithRequests(`
    const credentials = { server: new URL("https://127.0.0.1:1"), identify: () => new Promise(() => {}) };
    await new Requests(credentials, "test").json("GET", "/", { timeoutMs: 100 }).catch((error) => console.log(error.message));
  `);
  expect(stdout).toContain("no answer in 0.1 s");
});

test("a command's request waits for a login that takes longer than any timeout", async ({ onTestFinished }) => {
  const { url } = await serve(({ headers }, response) =>
    response.writeHead(headers.token === "2" ? 200 : 401).end("{}"),
  );
  const logins: (() => void)[] = [];
  const identify = () =>
    new Promise((done) => logins.push(() => done({ headers: { token: String(logins.length) }, tls: {} })));
  const requests = new Requests({ server: new URL(url), identify }, "test", { likeKubectl: true });
  onTestFinished(() => (vi.useRealTimers(), requests.close()));
  const nextTurn = () => new Promise((done) => setImmediate(done));
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] });
  const first = requests.json("GET", "/");
  const others = [];
  for (const login of [0, 1]) {
    while (!logins[login]) await nextTurn();
    vi.advanceTimersByTime(600_000);
    if (login === 1) others.push(requests.json("GET", "/"));
    logins[login]();
  }
  expect(await Promise.all([first, ...others])).toEqual([{}, {}]);
  expect(logins).toHaveLength(2);
});

test("a read that is cut by closing the client is not sent again", async () => {
  let received = 0;
  const { url } = await serve((_, response) => (++received === 1 ? requests.close() : response.end("{}")));
  const identify = async () => ({ headers: {}, tls: {} });
  const requests = new Requests({ server: new URL(url), identify }, "test", { likeKubectl: true });
  await expect(requests.json("GET", "/")).rejects.toMatchObject({ code: 0 });
  expect(received).toBe(1);
});

test.for([true, false])("a server without TLS is named as such (like kubectl: %s)", async (likeKubectl, context) => {
  const { host } = await serve((_, response) => response.end("{}"));
  const identify = async () => ({ headers: {}, tls: {} });
  const requests = new Requests({ server: new URL(`https://${host}`), identify }, "test", { likeKubectl });
  context.onTestFinished(() => requests.close());
  await expect(requests.json("GET", "/")).rejects.toMatchObject({
    message: `cannot reach the API server at https://${host}: it does not answer with TLS`,
  });
});
