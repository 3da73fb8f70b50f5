import { resolve } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { accessFromAnyShell, accessTo } from "../../../../src/cli/fleet/access.ts";

test("a context's name is one argument, and its kubeconfig is found from any folder", () => {
  expect(accessTo("-a $(b)'", { kubeconfig: "config" })).toEqual({
    flags: String.raw`--kubeconfig=${resolve("config")} --context='-a $(b)'\'''`,
  });
});

test("a Cluster's commands use its own kubeconfig, and never the management cluster's", () => {
  const access = accessTo("team/shop", { clusterApi: true, context: "hub" });
  expect(access.flags).toBe("--kubeconfig=team_shop.kubeconfig");
  expect(access.setup).toMatch(
    /kubectl --context=hub get secret\/shop-kubeconfig --namespace=team .* > team_shop\.kubeconfig/,
  );
  expect(accessTo("shop", { clusterApi: true, context: "hub", namespace: "team" })).toEqual(access);
});

test("a command for another shell does not depend on that shell's KUBECONFIG", () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv("KUBECONFIG", "package.json");
  expect(accessFromAnyShell("a", {})).toEqual({ flags: `--kubeconfig=${resolve("package.json")} --context=a` });
  vi.stubEnv("KUBECONFIG", "package.json:knip.json");
  expect(accessFromAnyShell("a", {})).toEqual({
    flags: "--context=a",
    setup: `export KUBECONFIG='${resolve("package.json")}:${resolve("knip.json")}'`,
  });
});
