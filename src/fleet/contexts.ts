// The contexts of a kubeconfig, as clusters.
import { stat } from "node:fs/promises";
import * as z from "zod";
import { parseWith } from "../api/validation.ts";
import { kubeconfigFiles } from "../kube/credentials.ts";
import {
  type ConfigFile,
  type Context,
  contextExtension,
  contextNames,
  findContext,
  readConfigFiles,
} from "../kube/kubeconfig-files.ts";
import { contextCredentials } from "../kube/kubeconfig.ts";
import { sharedLogins } from "./logins.ts";
import type { Source } from "./source.ts";

const extension = "keelson.dev/v1";
/** Strict, since a cluster with misplaced labels would drop out of a selection. */
const extensionSchema = z.strictObject({
  labels: z.record(z.string(), z.string("expected text, in quotes")).nullish(),
});

/** The files are read again only when one has changed. */
export function contextClusters(kubeconfig: string | undefined, loginTimeoutMs: number): Source {
  const paths = kubeconfigFiles(kubeconfig);
  if (paths.length === 0) throw new Error("no kubeconfig was found; pass --kubeconfig or set KUBECONFIG");
  const logins = sharedLogins(loginTimeoutMs);
  let last: { times: string; files: ConfigFile[] } | undefined;
  return async () => {
    const times = (await Promise.all(paths.map(modifiedAt))).join();
    if (last?.times !== times) last = { times, files: await readConfigFiles(paths) };
    const { files } = last;
    return contextNames(files).map((name) => ({
      name,
      labels() {
        const what = `the extension ${extension} of context "${name}"`;
        return parseWith(extensionSchema, contextExtension(files, name, extension) ?? {}, what).labels ?? {};
      },
      credentials: async () => contextCredentials(soleContext(files, name), logins),
    }));
  };
}

/** A pipe can be read only once, so it never counts as changed. */
async function modifiedAt(path: string): Promise<number | undefined> {
  const found = await stat(path).catch(() => undefined);
  return found?.isFile() ? found.mtimeMs : undefined;
}

/** Installers use the same names in every file. The first would win, and the other clusters go unnoticed. */
function soleContext(files: ConfigFile[], name: string): Context {
  const context = findContext(files, name);
  const { server, file: first } = context.cluster;
  const hidden = files.find(
    (file) => file.path !== first && file.context.has(name) && (serverOf([file, ...files], name) ?? server) !== server,
  );
  if (hidden)
    throw new Error(`${first} and ${hidden.path} use one name for two servers; give each context and cluster its own`);
  return context;
}

function serverOf(files: ConfigFile[], name: string): string | undefined {
  try {
    return findContext(files, name).cluster.server;
  } catch {
    return undefined;
  }
}
