// Frames are written by hand here (RFC 8878), so that `npm test` needs no compressor. test/tools uses the real one.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { keelson } from "../../support/cli.ts";
import { pushLayer, references, tar, tarHeader } from "../../support/layers.ts";
import { serveRegistry } from "../../support/registry.ts";
import { scratchFolder } from "../../support/releases.ts";

const maxBlock = 2 ** 17;
function block(type: number, size: number, content: Uint8Array) {
  const header = Buffer.alloc(3);
  header.writeUIntLE((size << 3) | (type << 1), 0, 3);
  return Buffer.concat([header, content]);
}
const raw = (content: Buffer) => block(0, content.length, content);
const zeros = block(1, maxBlock, Buffer.of(0));
const frame = (blocks: Buffer[], windowLog = 20) =>
  Buffer.concat([Buffer.from("28b52ffd00", "hex"), Buffer.of((windowLog - 10) << 3), ...blocks, Buffer.of(1, 0, 0)]);
const skippable = Buffer.from("502a4d1803000000616263", "hex");
const archive = await tar({ [references]: "refs" });

async function extract(parts: Buffer[], mediaType = "application/vnd.oci.image.layer.v1.tar+zstd") {
  const [image, dir] = [`${(await serveRegistry()).host}/release:1`, scratchFolder()];
  await pushLayer(image, mediaType, Buffer.concat(parts));
  const { code, stderr } = await keelson(["release", "extract", image, dir]);
  return code === 0 ? readFileSync(join(dir, references), "utf8") : stderr;
}

test("a layer of many frames, with skippable ones between them, is read", async () => {
  const frames = [...archive].flatMap((byte) => [skippable, frame([]), frame([raw(Buffer.of(byte))])]);
  expect(await extract([...frames, skippable])).toBe("refs");
});

test("a zstd layer with gzip's media type is read", async () => {
  expect(await extract([frame([raw(archive)])], "application/vnd.oci.image.layer.v1.tar+gzip")).toBe("refs");
});

test.each([
  ["is cut short", [frame([raw(archive)]).subarray(0, -2)], /is truncated/],
  ["has a bad block", [frame([raw(archive), block(3, 1, Buffer.of(0))])], /altered or damaged/],
  ["asks for a window of 1 GiB", [frame([raw(archive)], 30)], /window of more than 128 MiB/],
  ["holds 12 GiB of zeros", [frame(Array(100_000).fill(zeros))], /mostly padding/],
  ["holds a file of 5 GiB", [frame([raw(await tarHeader("a", 5 * 2 ** 30)), zeros])], /limit of 4 GiB/],
])("a layer that %s is refused", async (_, parts, message) => {
  expect(await extract(parts)).toMatch(message);
});
