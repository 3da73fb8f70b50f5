import { expect, test } from "vitest";
import { graphQuery } from "../../../src/updates/cincinnati.ts";
import { graphOf } from "../../support/graph-server.ts";
import { serve } from "../../support/http.ts";
import { clusterAt, startService } from "./fixtures.ts";

test.each([
  ["NoChannel", { channel: "" }, "1.0.0", "amd64"],
  ["InvalidURI", { upstream: "oci://registry.test/shop:1" }, "1.0.0", "amd64"],
  ["InvalidURI", { upstream: "file:///graph" }, "1.0.0", "amd64"],
  ["InvalidID", { clusterID: "mine" }, "1.0.0", "amd64"],
  ["NoArchitecture", {}, "1.0.0", ""],
  ["NoCurrentVersion", {}, "", "amd64"],
  ["InvalidCurrentVersion", {}, "nightly", "amd64"],
  ["InvalidRequest", { channel: "x".repeat(9000) }, "1.0.0", "amd64"],
])("nothing is asked in case of %s", (reason, spec, version, architecture) => {
  const clusterVersion = clusterAt([version], { channel: "stable", upstream: "https://updates.test", ...spec });
  expect(graphQuery({ clusterVersion, architecture })).toMatchObject({ reason });
});

test("the flag wins over the spec, and the spec over OpenShift's default", () => {
  const hostOf = (upstream?: string, updateService?: string) => {
    const clusterVersion = clusterAt(["1.0.0"], { channel: "stable", upstream });
    const query = graphQuery({ clusterVersion, architecture: "amd64", openshift: true, updateService });
    return "url" in query && new URL(query.url).host;
  };
  expect(hostOf()).toBe("api.openshift.com");
  expect(hostOf("https://spec.test")).toBe("spec.test");
  expect(hostOf("https://spec.test", "https://flag.test")).toBe("flag.test");
});

test("the graph is fetched through the cluster's proxy", async () => {
  const asked: string[] = [];
  const proxy = await serve((request, response) => {
    asked.push(request.url!);
    response.end(JSON.stringify(graphOf("1.0.0", ["1.0.1"])));
  });
  const service = startService("http://updates.test/graph");
  service.observe({}, { network: { proxy: { httpProxy: proxy.url } } });
  await expect.poll(service.available).toEqual(["1.0.1"]);
  expect(asked).toEqual([expect.stringMatching(/^http:\/\/updates.test\/graph\?/)]);
});
