import { messageOf } from "../../../api/text.ts";
import { describeInput, type InputKind } from "../inputs.ts";
import { fillIn, type Placement } from "../placeholders.ts";
import { ensureFolder, type FileContent, fillFolder, inside, remove, syncFolder } from "./files.ts";

/** A ConfigMap or Secret, under its name without the revision. An optional one that does not exist has no `entries`. */
export type Bundle = { kind: InputKind; name: string; entries?: ReadonlyMap<string, Buffer> };

export type Folder = { group: string; name: string; files?: Map<string, FileContent> };

/** Checks every name, so that nothing is written for input that cannot all be. */
export function render({ kind, name, entries }: Bundle, placement: Placement): Folder {
  try {
    const folder = inside("/", name);
    for (const key of entries?.keys() ?? []) inside(folder, key);
  } catch (error) {
    throw new Error(`${describeInput({ kind, name })}: ${messageOf(error)}`, { cause: error });
  }
  const scriptMode = kind === "secret" ? 0o700 : 0o755;
  const fileOf = ([key, value]: [string, Buffer]): [string, FileContent] => {
    // Latin-1 maps bytes to characters one to one, so binary values pass unharmed.
    const bytes = Buffer.from(fillIn(value.toString("latin1"), placement), "latin1");
    return [key, { bytes, mode: key.endsWith(".sh") ? scriptMode : 0o600 }];
  };
  return { group: `${kind.toLowerCase()}s`, name, files: entries && new Map([...entries].map(fileOf)) };
}

export function writeFolders(root: string, folders: Folder[], scratch: string): void {
  for (const { group, name, files } of folders) {
    const parent = ensureFolder(root, group);
    if (files) fillFolder(ensureFolder(parent, name), files, scratch);
    else {
      remove(inside(parent, name));
      syncFolder(parent);
    }
  }
}
