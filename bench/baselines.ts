// What the API server itself takes for an install: the objects are parsed beforehand, and nothing is awaited or watched.
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { isKind, kinds } from "../src/api/kinds.ts";
import type { KubeObject } from "../src/api/object.ts";
import { retry } from "../src/kube/backoff.ts";
import { bodyOf } from "../src/release/format/release.ts";
import { completeRequiredFields } from "../src/release/format/required-fields.ts";
import type { Arena } from "./arena.ts";

export async function inParallel<T>(
  items: readonly T[],
  act: (item: T) => Promise<unknown>,
  concurrency = 16,
): Promise<void> {
  const remaining = items.values();
  await Promise.all(
    Array.from({ length: concurrency }, async () => {
      for (const item of remaining) await act(item);
    }),
  );
}

/** CRDs and namespaces, and then the rest. */
function waves({ from }: Arena): KubeObject[][] {
  const objects = from.wanted
    .filter(({ ref }) => !isKind(ref, kinds.clusterOperator))
    .map((manifest) => completeRequiredFields(bodyOf(manifest)));
  return [true, false].map((first) => objects.filter((object) => isKind(object, kinds.crd, kinds.namespace) === first));
}

async function timed(work: () => Promise<void>): Promise<number> {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

export function floorSeconds(arena: Arena): Promise<number> {
  const prepared = waves(arena);
  return timed(async () => {
    for (const wave of prepared)
      await inParallel(wave, (object) =>
        retry(
          () => arena.admin.apply(object),
          AbortSignal.timeout(60_000),
          () => {},
        ),
      );
  });
}

export function kubectlSeconds(arena: Arena): Promise<number> {
  const { kubeconfig } = arena.sandbox;
  const files = waves(arena).map((items, index) => {
    const file = join(dirname(kubeconfig), `wave-${index}.json`);
    writeFileSync(file, JSON.stringify({ apiVersion: "v1", kind: "List", items }));
    return file;
  });
  const flags = [
    `--kubeconfig=${kubeconfig}`,
    `--cache-dir=${dirname(kubeconfig)}/cache`,
    "apply",
    "--server-side",
    "--force-conflicts",
    "--validate=false",
  ];
  let failures = 0;
  // The second wave may come before a CRD is served. Anything else will not pass by itself.
  const giveUpAfterThree = (error: unknown): void => {
    if (++failures >= 3) throw error;
  };
  return timed(async () => {
    for (const file of files)
      await retry(
        () => promisify(execFile)("kubectl", [...flags, "-f", file]),
        AbortSignal.timeout(600_000),
        giveUpAfterThree,
      );
  });
}
