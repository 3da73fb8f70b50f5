import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { clusterVersionRef, kinds } from "../../../src/api/kinds.ts";
import { connect } from "../../../src/kube/client.ts";
import { keelsonPath } from "../../support/cli.ts";
import { conditionOf } from "../../support/sdk.ts";

test("the demo runs to its end with real operators", async () => {
  const demo = spawn(process.execPath, [keelsonPath, "demo", "--keep"]);
  const exited = once(demo, "close");
  let output = "";
  for (const stream of [demo.stdout, demo.stderr]) stream.on("data", (chunk) => (output += chunk));
  try {
    await expect.poll(() => output, { timeout: 110_000 }).toMatch(/export KUBECONFIG=.*\n/);
    expect(output).toMatch(/local processes[^]*Installed in [^]*Updated in [^]*Breaking something/);
    expect(output.match(/(?<=Deleted the )\w+(?=.* had it back after \d)/g)).toEqual([
      "CustomResourceDefinition",
      "StatefulSet",
      "Database",
    ]);
    expect(output).toMatch(/URL https:\/\/www.one.example\/[^]*Changing a value[^]*URL https:\/\/www.two.example\//);
    const view = await fetch(`${/^Dashboard: (.*)/m.exec(output)![1]}view.json`);
    expect(await view.json()).toMatchObject({ overview: { version: "1.1.0" } });
    const client = await connect({ kubeconfig: /KUBECONFIG=(.*)/.exec(output)![1] });
    const mirrored = { ...kinds.configMap, namespace: "example-team", name: "platform" };
    await expect.poll(async () => (await client.get(mirrored))?.["data"]).toEqual({ version: "1.1.0" });
    const database = {
      apiVersion: "examples.keelson.dev/v1",
      kind: "Database",
      namespace: "example-site",
      name: "sessions",
    };
    await expect.poll(async () => conditionOf(await client.get(database), "Ready")?.status).toBe("True");
    expect(JSON.stringify(await client.get(clusterVersionRef))).not.toMatch(/acceptedRisks|Precondition/);
    client.close();
  } finally {
    demo.kill("SIGINT");
  }
  expect(await exited).toEqual([0, null]);
  expect(existsSync(/KUBECONFIG=(.*)/.exec(output)![1]!)).toBe(false);
});
