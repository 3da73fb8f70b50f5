import { expect, test } from "vitest";
import { bodyOf, post, urlIn } from "../../../../src/operator/notifications/webhook.ts";
import { serve } from "../../../support/http.ts";

const address = "http://127.0.0.1:1/services/s3cret";
const secretOf = (content: string | Buffer): any => ({ data: { url: Buffer.from(content).toString("base64") } });

test.each([
  `${address}\n`,
  `\ufeff${address}\r\n`,
  `"${address}" \r\n`,
  `'${address}'`,
  Buffer.from(`\ufeff${address}\r\n`, "utf16le"),
])("a URL is read as it was saved: %j", (content) => expect(urlIn(secretOf(content))).toEqual(new URL(address)));

test.each([
  ["\n", "empty"],
  [`${address}\n${address}`, "second line"],
  [`-n ${address}`, "a space"],
  [`${address}"`, "stray quote"],
  [`${address}\\n`, "literal"],
  [btoa(address), "base64"],
  ["127.0.0.1/s3cret", "not an http"],
])("the fault in %j is named, and not quoted", (content, cause) => {
  const { message }: any = urlIn(secretOf(content));
  expect(message).toContain(cause);
  expect(message).not.toMatch(/s3cret|127/);
});

test("text from the cluster makes no mention and no link", () => {
  const message = "<!channel> @here <http://a.test|b> [c](d) www.a.test & 1.0.0\nnext";
  const body: any = bodyOf({ message } as any, { id: "1", name: "prod" });
  expect(body.text.replaceAll("\u200b", "·")).toBe(
    "prod: &lt;!channel&gt; @·here &lt;http:·//a.test|b&gt; [c]·(d) www.·a.test &amp; 1.0.0 next",
  );
  expect(body).toMatchObject({ format: 1, message, mrkdwn: false });
});

test.each([
  [302, { location: "/s3cret/login" }, "", { message: expect.stringContaining("302, a redirect, which is not") }],
  [404, {}, "Cannot POST /s3cret", { message: "the receiver answered 404" }],
  [410, {}, "channel_is_archived", { message: "the receiver answered 410 (channel_is_archived)" }],
  [429, { "retry-after": "7" }, "", { waitMs: 7000 }],
])("an answer of %i is a failure that does not show the URL", async (status, headers, answer, expected) => {
  let requests = 0;
  const { url } = await serve((_request, response) => (requests++, response.writeHead(status, headers).end(answer)));
  const failure = await post(new URL(`${url}/s3cret`), {}, {});
  expect(failure).toMatchObject(expected);
  expect([requests, failure!.message]).toEqual([1, expect.not.stringMatching(/s3cret|127/)]);
});

test("a cut connection does not show the URL", async () => {
  const { url } = await serve((request) => request.socket.destroy());
  expect(await post(new URL(`${url}/s3cret`), {}, {})).toEqual({
    message: "no answer came from the receiver, or from a proxy before it (UND_ERR_SOCKET)",
  });
});

test("a login in the URL is sent as basic authentication", async () => {
  let authorization;
  const { host } = await serve(
    (request, response) => ((authorization = request.headers.authorization), response.end()),
  );
  expect(await post(new URL(`http://me:p%40ss@${host}/`), {}, {})).toBe(undefined);
  expect(authorization).toBe(`Basic ${btoa("me:p@ss")}`);
});

test("a command can be copied from a chat", () => {
  const message = "keelson retry Job.batch shop/migrate; keelson update --to-image a.example/shop@sha256:0";
  expect(bodyOf({ message } as any, { id: "1", name: "prod" })).toMatchObject({ text: `prod: ${message}` });
});

test("HTTPS to a plain receiver is named as the cause", async () => {
  const { host } = await serve((_request, response) => response.end());
  expect((await post(new URL(`https://${host}/`), {}, {}))!.message).toContain("may speak only plain HTTP");
});
