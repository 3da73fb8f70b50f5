import { closeSync, constants, ftruncateSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { access, stat } from "node:fs/promises";
import { dirname } from "node:path";
import * as z from "zod";
import { isJsonObject, type Json, type JsonObject, objectsAt, valueAt } from "../api/json.ts";
import { codeOf, messageOf } from "../api/text.ts";
import { parseWith } from "../api/validation.ts";
import { decodeText } from "../yaml/decode.ts";
import { parseYamlDocuments, toYaml } from "../yaml/parse.ts";
import { sleep } from "./backoff.ts";
import type { TokenStore } from "./oidc.ts";

const maxLockWaitMs = 3_000;

/** Keeps a user's OIDC tokens in the kubeconfig that defines the user, where kubectl looks for them too. */
export function kubeconfigTokens(path: string, userName: string): TokenStore {
  function load(): { document: Json | undefined; config: JsonObject } {
    const document = parseYamlDocuments(decodeText(readFileSync(path)))[0]?.value;
    const user = objectsAt(document, "users").find(({ name }) => name === userName);
    const config = valueAt(user, "user", "auth-provider", "config");
    if (!isJsonObject(config)) throw new Error(`its user "${userName}" no longer has an auth-provider`);
    return { document, config };
  }
  const failure = (error: unknown): never => {
    throw new Error(`cannot save a renewed OIDC token in ${path}: ${messageOf(error)}`, { cause: error });
  };
  async function read(): Promise<Record<string, string>> {
    // Checked first, because a refresh may use up the token in the file.
    if (!(await stat(path)).isFile()) throw new Error("it is not a regular file");
    await Promise.all([path, dirname(path)].map((one) => access(one, constants.W_OK)));
    return whileLocked(path, () => parseWith(z.record(z.string(), z.string()), load().config, "the OIDC config"));
  }
  function write(tokens: Record<string, string>): void {
    const { document, config } = load();
    Object.assign(config, tokens);
    overwrite(path, Buffer.from(toYaml(document)));
  }
  return {
    read: () => read().catch(failure),
    save: (tokens) => whileLocked(path, () => write(tokens)).catch(failure),
  };
}

/** Takes kubectl's lock. `work` is synchronous, so that no signal handler can exit with the lock held. */
async function whileLocked<T>(path: string, work: () => T): Promise<T> {
  const lock = `${path}.lock`;
  for (const began = performance.now(); ; await sleep(50)) {
    try {
      closeSync(openSync(lock, "wx"));
      break;
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
      if (performance.now() - began > maxLockWaitMs)
        throw new Error(`${lock} exists; delete it if kubectl is not running`, { cause: error });
    }
  }
  try {
    return work();
  } finally {
    rmSync(lock, { force: true });
  }
}

/** Writes in place, which keeps a link, a mount, the owner and the mode. The file is never empty meanwhile. */
function overwrite(path: string, bytes: Buffer): void {
  const file = openSync(path, "r+");
  try {
    writeFileSync(file, bytes);
    ftruncateSync(file, bytes.length);
  } finally {
    closeSync(file);
  }
}
