import { execFile } from "node:child_process";
import { rmSync } from "node:fs";
import { promisify } from "node:util";
import { startRegistry } from "../test/support/registry.ts";
import { randomLayer, releaseWith, vendorImage } from "../test/support/vendor.ts";
import { runMeasured } from "./limits.ts";
import { median, type Result } from "./result.ts";

const rounds = 3;
/** Eight images of these layers make 1 GiB. */
const [imageCount, layerMiB] = [8, [80, 32, 12, 4]];

const crane = (...args: string[]) => promisify(execFile)("crane", args);

/** Each copy gets an empty registry, and counts only if every image is whole there. */
async function inEmptyRegistry<T>(images: string[], copy: (repository: string) => T | Promise<T>): Promise<T> {
  const { host, stop, folder } = await startRegistry();
  try {
    const result = await copy(`${host}/release`);
    for (const image of images)
      await crane("validate", "--fast", "--remote", image.replace(/^.*@/, `${host}/release@`));
    return result;
  } finally {
    await stop();
    rmSync(folder, { recursive: true });
  }
}

/** `release push --with-images` between two registries, beside `crane copy`. The targets are a ratio of 1.2, and 200 MiB. */
export async function benchCopy(): Promise<Result[]> {
  const vendor = await startRegistry();
  try {
    const images: string[] = [];
    for (let index = 0; index < imageCount; index++) {
      const layers = await Promise.all(layerMiB.map((size) => randomLayer(size * 2 ** 20)));
      images.push(await vendorImage(`${vendor.host}/image-${index}`, layers));
    }
    const release = releaseWith("1.0.0", ...images);
    const withKeelson = (repository: string) =>
      runMeasured(["release", "push", release, repository, "--with-images"], /1\.0 GiB transferred/);
    async function withCrane(repository: string): Promise<number> {
      const began = performance.now();
      for (const [index, image] of images.entries()) await crane("copy", image, `${repository}:${index}`);
      return (performance.now() - began) / 1000;
    }
    const runs = [];
    // In turns, so that a busy moment falls on both alike.
    for (let round = 0; round < rounds; round++)
      runs.push({ crane: await inEmptyRegistry(images, withCrane), ...(await inEmptyRegistry(images, withKeelson)) });
    return [
      { name: "copying 1 GiB of images", value: median(runs.map((run) => run.seconds)), unit: "s" },
      { name: "the same with crane copy", value: median(runs.map((run) => run.crane)), unit: "s" },
      { name: "copying, against crane", value: median(runs.map((run) => run.seconds / run.crane)), unit: "×" },
      { name: "copying, peak memory", value: Math.max(...runs.map((run) => run.peakMiB)), unit: "MiB" },
    ];
  } finally {
    await vendor.stop();
    rmSync(vendor.folder, { recursive: true });
  }
}
