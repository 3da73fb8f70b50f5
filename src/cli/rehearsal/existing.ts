// `--existing`: the objects that a release expects a cluster to have.
import { readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { stringAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { type KubeObject, objectKey, refOf } from "../../api/object.ts";
import { messageOf } from "../../api/text.ts";
import { retry } from "../../kube/backoff.ts";
import type { KubeClient } from "../../kube/client.ts";
import { isNotServed } from "../../kube/errors.ts";
import { fileParser, readObjects, reasonToIgnore } from "../../release/format/documents.ts";
import { readFolders } from "../../release/format/folder.ts";
import { describeProblem, type Problem } from "../../release/format/release.ts";
import { withoutServer } from "./servers.ts";

async function filesAt(path: string): Promise<[string, Uint8Array][]> {
  if (!(await stat(path)).isDirectory()) return [[path, await readFile(path)]];
  const files = [...(await readFolders(path, [""]))];
  return files.filter(([file]) => !reasonToIgnore(file)).map(([file, bytes]) => [join(path, file), bytes]);
}

export async function readExisting(paths: string[]): Promise<KubeObject[]> {
  const [parse, problems]: [ReturnType<typeof fileParser>, Problem[]] = [fileParser(), []];
  const files = (await Promise.all(paths.map(filesAt))).flat();
  const objects = files.flatMap(([file, bytes]) => readObjects(parse(file, bytes), problems));
  if (problems.length > 0)
    throw new Error(["--existing cannot be read:", ...problems.map(describeProblem)].join("\n  "));
  return objects.map(({ body }) => body);
}

/** Namespaces and CRDs go first. What `kubectl get` adds to an object is dropped. */
export async function createExisting(client: KubeClient, objects: KubeObject[], signal: AbortSignal): Promise<void> {
  const rank = (object: KubeObject): number => Number(!isKind(object, kinds.namespace, kinds.crd));
  const defined = objects.filter((one) => isKind(one, kinds.crd)).map((crd) => stringAt(crd, "spec", "names", "kind"));
  for (const object of objects.toSorted((a, b) => rank(a) - rank(b))) {
    const { name, namespace, labels, annotations } = object.metadata;
    const body = { ...withoutServer(object), metadata: { name, namespace, labels, annotations } };
    await retry(
      () => client.apply(body),
      signal,
      (error) => {
        if (isNotServed(error) && defined.includes(object.kind)) return;
        throw new Error(`${objectKey(refOf(object))} of --existing cannot be created: ${messageOf(error)}`);
      },
    );
  }
}
