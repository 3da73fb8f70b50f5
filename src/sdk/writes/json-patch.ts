import { type KubeObject, objectKey, type ObjectRef } from "../../api/object.ts";
import type { KubeClient } from "../../kube/client.ts";
import { ApiError, isPatchRejected } from "../../kube/errors.ts";
import type { JsonPatchOperation, WriteOptions } from "../client.ts";

/** The top-level fields that the operations change. */
export function fieldsChangedBy(operations: readonly JsonPatchOperation[]): string[] {
  return operations
    .flatMap((each) => (each.op === "test" ? [] : each.op === "move" ? [each.path, each.from] : [each.path]))
    .flatMap((path) => path.split("/")[1] ?? [])
    .filter(Boolean);
}

/** Sends a JSON patch. The server does not say which operation failed, so dry runs of the first few find out. */
export async function sendJsonPatch(
  kube: KubeClient,
  ref: ObjectRef,
  operations: readonly JsonPatchOperation[],
  options: WriteOptions,
): Promise<KubeObject> {
  try {
    return await kube.jsonPatch(ref, operations, options);
  } catch (error) {
    if (!isPatchRejected(error)) throw error;
    let [passing, failing] = [0, operations.length];
    while (failing - passing > 1) {
      const count = Math.floor((passing + failing) / 2);
      const dryRun = kube.jsonPatch(ref, operations.slice(0, count), { ...options, dryRun: true });
      // Half of a patch may well leave an invalid object, or one that admission denies.
      const isRejected = await dryRun.then(() => false, isPatchRejected);
      [passing, failing] = isRejected ? [passing, count] : [count, failing];
    }
    const failed = operations[passing];
    if (!failed) throw error;
    const what = `the JSON patch of ${objectKey(ref)} failed at operation ${failing} (${failed.op} ${failed.path})`;
    if (failed.op === "test")
      throw new ApiError(409, `${what}: the value is not as expected`, { reason: "TestFailed" });
    throw new ApiError(422, `${what}: check that the operation is valid and its path exists`, { reason: "Invalid" });
  }
}
