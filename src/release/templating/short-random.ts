// Two renders may agree by chance on a short random value. A chart that can make one is rendered more often.
import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";

const shortRandomText = /\brandInt\b|\brand[A-Z]\w+ +[1-8]\b|\b(rand[A-Z]|uuidv4)[^}\n]*\| *(trunc -?[1-8]\b|substr)/;

/** `path` is a chart's folder or archive, or a file in the folder. */
export async function hasShortRandomText(path: string): Promise<boolean> {
  const found = await stat(path).catch(() => undefined);
  if (found?.isDirectory()) {
    const names = (await readdir(path)).filter((name) => !name.startsWith(".") && name !== "crds");
    for (const name of names) if (await hasShortRandomText(join(path, name))) return true;
  }
  if (!found?.isFile() || !/\.(ya?ml|tpl|tgz|gz)$/.test(path)) return false;
  const bytes = await readFile(path);
  try {
    // A tar archive holds its files as they are.
    return shortRandomText.test(
      (path.endsWith("gz") ? gunzipSync(bytes, { maxOutputLength: 2 ** 27 }) : bytes).toString("latin1"),
    );
  } catch {
    // Helm reports a broken archive.
    return false;
  }
}
