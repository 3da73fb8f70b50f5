import { expect, test } from "vitest";
import { packRelease } from "../../../../src/release/archive/pack.ts";
import { openFolderAsFile } from "../../../../src/release/file.ts";
import { seedImage } from "../../../../src/release/store/secrets.ts";
import { filesIn } from "../../../../src/release/store/upload-archive.ts";
import { uploadImage } from "../../../../src/release/store/uploads.ts";
import { imageOfFile } from "../../../../src/updates/client/file.ts";
import { namespace, writeRelease } from "../../../support/releases.ts";

test("a file keeps the name of the accepted release, or of the stored one that a rollback returns to", async () => {
  const file = await openFolderAsFile(writeRelease({ version: "1.0.0", files: { "a.yaml": [namespace("a")] } }));
  const entry = (image: string, version = "1.0.0") => ({ image, version, state: "Completed" });
  const nameIn = (history: object[], stored = history) =>
    imageOfFile({ clusterVersion: { status: { history } }, status: { stored } } as any, file);
  const installed = entry(seedImage((await packRelease(await filesIn(file))).digest));
  const pulled = entry(`registry.example/release@${file.digest}`);
  const later = entry("registry.example/release:2", "1.1.0");

  for (const known of [installed, pulled]) {
    expect(await nameIn([known])).toBe(known.image);
    expect(await nameIn([later, known])).toBe(known.image);
    expect(await nameIn([later, known], [later])).toBe(uploadImage(file.digest));
  }
  expect(await nameIn([entry(seedImage(`sha256:${"0".repeat(64)}`))])).toBe(uploadImage(file.digest));
});
