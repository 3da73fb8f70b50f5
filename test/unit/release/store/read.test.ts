import { expect, test, vi } from "vitest";
import { storedManifestFinder } from "../../../../src/release/store/read.ts";
import { CorruptReleaseError } from "../../../../src/release/store/secrets.ts";

vi.mock("node:worker_threads", () => ({
  isMainThread: true,
  Worker: function () {
    throw new Error("no thread");
  },
}));

const stored = [{ version: "1.0.0", image: "1.0.0", digest: "sha256:0", fingerprint: "" }];
const find = (load) =>
  storedManifestFinder(
    { load },
    () => stored,
    {},
    ({ manifests }) => manifests,
  )("key", "digest");

test("a manifest is not found in a corrupt release", async () => {
  await expect(find(() => Promise.reject(new CorruptReleaseError("altered")))).resolves.toBe(undefined);
});

test("a worker's failure is thrown, so that the search is retried", async () => {
  await expect(find(async (digest) => ({ bytes: Buffer.alloc(0), digest }))).rejects.toThrow("no thread");
});
