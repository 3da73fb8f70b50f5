import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { loadCredentials } from "../../../src/kube/credentials.ts";
import { scratchFolder } from "./fixtures.ts";
import { expectRefusal, withUser } from "./kubeconfigs.ts";

const script = (text: string) => withUser({ exec: { apiVersion: "v1", command: "sh", args: ["-c", text, "hunter2"] } });

test.each([
  [
    withUser({ exec: { apiVersion: "v1", command: "./gone", installHint: "Get it." } }),
    /gone is not installed: Get it/,
  ],
  [script("exit 4"), /sh failed \(4\)/],
  [
    withUser({ exec: { apiVersion: "v1", command: "sh", interactiveMode: "Always" } }),
    /standard input is not a terminal/,
  ],
  [script(String.raw`printf '{"status":{"token":"%s\\n"}}' $0`), /the token has a line break/],
  [script("cat; echo $0"), /the ExecCredential from sh is not valid/],
  [script(`echo '{"status":{}}'`), /neither a token nor a certificate/],
])("a bad kubeconfig is refused with $1, and no secret in the message", (content, cause) =>
  expectRefusal(content, cause),
);

test.each([
  ["has no expiry", undefined, ["1", "1", "2"]],
  ["expires later", "2999-01-01T00:00:00Z", ["1", "1", "2"]],
  ["has expired", "2001-01-01T00:00:00Z", ["1", "2", "3"]],
])("an exec plugin whose answer %s is run only when needed", async (_, expirationTimestamp, runs) => {
  const { write } = scratchFolder();
  const answer = JSON.stringify({ status: { token: "%d", expirationTimestamp } });
  write("plugin", `#!/bin/sh\necho >> "$0.runs"; printf '${answer}' $(wc -l < "$0.runs")`);
  const kubeconfig = write("config", withUser({ exec: { apiVersion: "v1", command: "./plugin" } }));
  const credentials = await loadCredentials({ kubeconfig });
  const seen = [];
  for (const rejected of [false, false, true]) seen.push((await credentials.identify(rejected)).headers.authorization);
  expect(seen).toEqual(runs.map((run) => `Bearer ${run}`));
});

test("a plugin that is still waiting is ended when its login is cancelled", async () => {
  const { write } = scratchFolder();
  const plugin = write("plugin", `#!/bin/sh\necho $$ > "$0.new"; mv "$0.new" "$0.pid"; exec sleep 600`);
  const kubeconfig = write("config", withUser({ exec: { apiVersion: "v1", command: plugin } }));
  const cancel = new AbortController();
  const login = (await loadCredentials({ kubeconfig })).identify(false, cancel.signal);
  await expect.poll(() => existsSync(`${plugin}.pid`), { interval: 10 }).toBe(true);
  cancel.abort();
  await expect(login).rejects.toThrow("aborted");
  await expect.poll(() => existsSync(`/proc/${readFileSync(`${plugin}.pid`, "utf8").trim()}`)).toBe(false);
});
