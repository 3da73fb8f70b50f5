import { join } from "node:path";
import { expect, test } from "vitest";
import { readValueFlags } from "../../../../src/cli/values/flags.ts";
import type { Parameters } from "../../../../src/release/values/parameters.ts";
import { scratchFolder, writeFiles } from "../../../support/releases.ts";

const parameters: Parameters = {
  domain: { type: "string" },
  replicas: { type: "integer" },
  debug: { type: "boolean" },
  token: { type: "string", secret: true },
};
const file = (content: string | Uint8Array) => join(writeFiles(scratchFolder(), [["file", content]]), "file");
const read = async (flags, current = {}) => (await readValueFlags(flags))(parameters, current);

test("text takes its parameter's type, and a string stays as it was typed", async () => {
  const set = ["replicas=3", "debug=false", "domain=007", "token=a=b,yes"];
  expect(await read({ set })).toEqual({ replicas: 3, debug: false, domain: "007", token: "a=b,yes" });
});

test("--set wins over a file, and a file over the cluster's values", async () => {
  const values = [file("domain: file\nreplicas: 2\n")];
  expect(await read({ values, set: ["replicas=5"] }, { domain: "old", retired: 1 })).toEqual({
    domain: "file",
    replicas: 5,
    retired: 1,
  });
});

test.each([
  ["no newline", "sécret"],
  ["a newline", "sécret\n"],
  ["CRLF and a byte order mark", "\uFEFFsécret\r\n"],
  ["UTF-16", Buffer.from("\uFEFFsécret\r\n", "utf16le")],
])("a value's file with %s gives the same value", async (_name, content) => {
  expect(await read({ set: [`token=@${file(content)}`] })).toEqual({ token: "sécret" });
});

test("a file of several lines keeps its last newline, and @@ is a plain @", async () => {
  expect(await read({ set: [`token=@${file("a\nb\n")}`, "domain=@@home"] })).toEqual({
    token: "a\nb\n",
    domain: "@home",
  });
});

test("a Secret's key is named in a file or by a flag", async () => {
  const expected = { token: { secretKeyRef: { namespace: "a", name: "b", key: "c" } } };
  expect(await read({ fromSecret: ["token=a/b/c"] })).toEqual(expected);
  expect(await read({ values: [file(JSON.stringify(expected))] })).toEqual(expected);
});

test.each([
  [{ set: ["hunter2"] }, "NAME=VALUE"],
  [{ set: ["token=@hunter2"] }, "the file for token cannot be read"],
  [{ fromSecret: ["token=hunter2"] }, "NAME=NAMESPACE/SECRET/KEY"],
  [{ set: ["tokn=hunter2", "domian=x"] }, "no parameter named tokn or domian; it has domain, replicas"],
  [{ values: "token: *hunter2" }, "file:1: an alias has no anchor"],
  [{ values: "token:hunter2" }, 'expected lines of "NAME: VALUE"'],
  [{ values: "{ token:hunter2 }" }, "is a space missing"],
  [{ values: "token: [hunter2]" }, "token must be a single value"],
  [{ values: "token: #hunter2" }, "token has no value"],
])("%j is refused without showing the value", async ({ values, ...flags }: any, message) => {
  const error = await read({ ...flags, values: values && [file(values)] }).catch(String);
  expect(error).toContain(message);
  expect(error).not.toContain("hunter2");
});

test("an unknown name is listed with what is missing or invalid", async () => {
  await expect(
    read({ set: ["domian=x", "replicas=many"], fromSecret: ["token=a/b/c"] }, { debug: true }),
  ).rejects.toThrow(/named domian.*\n  domain has no value\n  replicas must be an integer$/);
});
