import {
  groupKind,
  groupOf,
  type KubeObject,
  objectKey,
  type OwnerReference,
  qualifiedName,
  refOf,
} from "../../api/object.ts";
import { shellWord } from "../../api/text.ts";

/** With `blockOwnerDeletion`, a deletion in the foreground waits for the child. */
export function controllerReference(owner: KubeObject): OwnerReference & { blockOwnerDeletion: true } {
  const { apiVersion, kind, metadata } = owner;
  return { apiVersion, kind, name: metadata.name, uid: metadata.uid ?? "", controller: true, blockOwnerDeletion: true };
}

export function controllerOf(object: KubeObject): OwnerReference | undefined {
  return object.metadata.ownerReferences?.find(({ controller }) => controller);
}

export function isChildOf(object: KubeObject, owner: KubeObject): boolean {
  return controllerOf(object)?.uid === (owner.metadata.uid ?? "");
}

/** Not an `ApiError`: a 409 is taken for a routine conflict, and retried quietly. */
export function nameTaken(object: KubeObject, owner: KubeObject): Error {
  const controller = controllerOf(object);
  const taken = `${objectKey(refOf(object))} already exists and`;
  const choice = `if nothing else needs it, delete it, or hand it over to be deleted along with this ${owner.kind}: ${handOverCommand(object, owner)}`;
  if (!controller) return new Error(`${taken} has no controller, so it is left alone: use another name or, ${choice}`);
  if (groupKind(controller) === groupKind(owner) && controller.name === owner.metadata.name)
    return new Error(
      `${taken} belongs to an earlier ${owner.kind} of this name (uid ${controller.uid}), so it is left alone: wait for the garbage collector or, ${choice}`,
    );
  return new Error(
    `${taken} belongs to ${groupKind(controller)} ${controller.name}, so it is left alone: use another name, or have that owner give it up and then, ${choice}`,
  );
}

function handOverCommand(object: KubeObject, owner: KubeObject): string {
  const { name, namespace, ownerReferences = [] } = object.metadata;
  const kept = ownerReferences.filter(({ controller, uid }) => !controller && uid !== owner.metadata.uid);
  const patch = JSON.stringify({ metadata: { ownerReferences: [...kept, controllerReference(owner)] } });
  const type = [object.kind.toLowerCase(), groupOf(object)].filter(Boolean).join(".");
  const scope = namespace ? ["-n", namespace] : [];
  return ["kubectl", "patch", `${type}/${name}`, ...scope, "--type=merge", "-p", patch].map(shellWord).join(" ");
}

/** Cleanup may create a child, such as a Job, but not while the garbage collector would delete or orphan it at once. */
export function checkMayCreate(child: KubeObject, { kind, metadata }: KubeObject): void {
  const finalizer = metadata.finalizers?.find((name) => name === "foregroundDeletion" || name === "orphan");
  if (!metadata.deletionTimestamp || !finalizer) return;
  throw new Error(
    `${objectKey(refOf(child))} will be created when the garbage collector has removed the finalizer "${finalizer}" from ${kind} ${qualifiedName(metadata)}`,
  );
}
