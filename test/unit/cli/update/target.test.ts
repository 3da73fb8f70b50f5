import { expect, test } from "vitest";
import { openIfLocal } from "../../../../src/cli/update/target.ts";

test("an image is left to the registry, and a mistyped path or a version is never taken for one", async () => {
  expect(await openIfLocal("shop:1.0", { isImageFlag: true })).toBeUndefined();
  expect(await openIfLocal("registry.example/shop:1.0", { isImageFlag: false })).toBeUndefined();
  for (const path of ["missing.tar", "./missing", "/missing/release"])
    await expect(openIfLocal(path, { isImageFlag: true })).rejects.toThrow("is not a folder, a file, or an image");
  await expect(openIfLocal("1.2.0", { isImageFlag: false })).rejects.toThrow("use --to 1.2.0");
});
