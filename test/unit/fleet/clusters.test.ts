import { expect, onTestFinished, test, vi } from "vitest";
import { findClusters } from "../../../src/fleet/clusters.ts";
import { writeKubeconfig } from "../../support/fleet.ts";

const arn = "arn:aws:eks:eu-west-1:123456789012:cluster/prod+1";
const context = (name, extension?) => ({
  context: { name, context: { cluster: "gone", extensions: extension && [{ name: "keelson.dev/v1", extension }] } },
});
const contexts = [
  context("prod-us", { labels: { env: "prod", region: "us" } }),
  context("prod-eu", { labels: { env: "prod", region: "eu", canary: "" } }),
  context("dev"),
  context(arn),
];
const names = async (choice, entries = contexts) =>
  (await findClusters({ kubeconfig: writeKubeconfig(entries), ...choice })).map(({ name }) => name);

test.for([
  [{}, [arn, "dev", "prod-eu", "prod-us"]],
  [{ cluster: ["prod-??", "*-eu"] }, ["prod-eu", "prod-us"]],
  [{ cluster: [arn] }, [arn]],
  [{ cluster: ["arn:*/prod*"] }, [arn]],
  [{ selector: ["env=prod"] }, ["prod-eu", "prod-us"]],
  [{ selector: ["env!=prod"] }, [arn, "dev"]],
  [{ selector: ["region in (eu, us),!canary"] }, ["prod-us"]],
  [{ selector: ["env", "region notin (us)"] }, ["prod-eu"]],
  [{ selector: ["!env"], cluster: ["d*", "p*"] }, ["dev"]],
])("%j chooses its contexts", async ([choice, expected]) => {
  expect(await names(choice)).toEqual(expected);
});

test.for([
  [{ cluster: ["dev", "prod"] }, 'no context matches "prod"'],
  [{ cluster: [""] }, 'no context matches ""'],
  [{ selector: ["env=test"] }, "no context has the labels env=test"],
  [{ context: "dev" }, "choose contexts with --cluster"],
  [{ clusterApi: true, namespace: "" }, "--namespace is empty"],
  ...["", "env=prod,", "env in (a", "!env=prod", "env=prod)"].map((one) => [
    { selector: [one] },
    "is not a label selector",
  ]),
])("%j is refused", async ([choice, message]) => {
  await expect(names(choice)).rejects.toThrow(message);
});

test.for([{ labels: { wave: 1 } }, { env: "prod" }])(
  "the extension %j fails only a choice by label",
  async (extension) => {
    const entries = [...contexts, context("odd", extension)];
    await expect(names({ selector: ["env=prod"] }, entries)).rejects.toThrow(
      'keelson.dev/v1 of context "odd" is not valid',
    );
    expect(await names({}, entries)).toContain("odd");
  },
);

test("a broken context fails only when it is used", async () => {
  const [dev] = await findClusters({ kubeconfig: writeKubeconfig(contexts), cluster: ["dev"] });
  await expect(dev.connect()).rejects.toThrow('has no cluster "gone"');
});

test("a context does not hide another file's server that has the same names", async () => {
  const file = (context: string, cluster: string, port: number) =>
    writeKubeconfig([
      {
        cluster: { name: cluster, cluster: { server: `https://127.0.0.1:${port}` } },
        context: { name: context, context: { cluster } },
      },
    ]);
  const files = [file("admin", "a", 1), file("admin", "b", 2), file("c", "a", 3), file("d", "d", 4), file("d", "d", 4)];
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv("KUBECONFIG", files.join(":"));
  const outcomes = (await findClusters({})).map(({ connect }) =>
    connect().then(({ credentials }) => credentials.server.port, String),
  );
  expect(await Promise.all(outcomes)).toEqual([
    expect.stringContaining(`${files[0]} and ${files[1]} use one name for two servers`),
    expect.stringContaining(`${files[0]} and ${files[2]} use one name for two servers`),
    "4",
  ]);
});
