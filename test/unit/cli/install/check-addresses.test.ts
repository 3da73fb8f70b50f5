import { expect, test } from "vitest";
import { loopbackOnly } from "../../../../src/cli/install/check-addresses.ts";
import { seedImage } from "../../../../src/release/store/secrets.ts";

const digest = `sha256:${"ab".repeat(32)}`;
const at = (host: string) => `${host}/release@${digest}`;
const mirror = (source: string, to: string) => ({ source, mirrors: [to] });

test.each(["localhost:5001", "127.0.0.2", "[::1]:5000", "0.0.0.0:5000", "k3d.localhost:5000"])(
  "a release at %s is out of a pod's reach",
  (host) => {
    expect(loopbackOnly(at(host), {}, [])).toEqual([`the release's registry at ${host}`]);
  },
);

test("a mirror, given or the cluster's, makes up for a registry on loopback", () => {
  const rules = [mirror("localhost:5001", "r.example")];
  expect(loopbackOnly(at("localhost:5001"), { registryMirror: rules }, [])).toEqual([]);
  expect(loopbackOnly(at("localhost:5001"), {}, rules)).toEqual([]);
});

test("mirrors, stores and the update service each need one address that is not loopback", () => {
  const flags = {
    registryMirror: [mirror("r.example", "localhost:1/copy")],
    signatureStore: ["http://localhost:2/signatures"],
    updateService: "http://user:password@localhost:3/graph",
  };
  expect(loopbackOnly(seedImage(digest), flags, [])).toEqual([
    "the mirror of r.example at localhost:1",
    "the signature store at localhost:2",
    "the update service at localhost:3",
  ]);
  flags.registryMirror.push(mirror("r.example", "m.example"));
  flags.signatureStore.push("https://localhost.example");
  expect(loopbackOnly(at("r.example"), { ...flags, updateService: undefined }, [])).toEqual([]);
});
