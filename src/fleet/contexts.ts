// The contexts of a kubeconfig, as clusters.
import * as z from "zod";
import { parseWith } from "../api/validation.ts";
import { kubeconfigFiles } from "../kube/credentials.ts";
import { contextExtension, contextNames, findContext, readConfigFiles } from "../kube/kubeconfig-files.ts";
import { contextCredentials } from "../kube/kubeconfig.ts";
import { sharedLogins } from "./logins.ts";
import type { Candidate } from "./source.ts";

const extension = "keelson.dev/v1";
/** Strict, since a cluster with misplaced labels would drop out of a selection. */
const extensionSchema = z.strictObject({
  labels: z.record(z.string(), z.string("expected text, in quotes")).nullish(),
});

export async function contextClusters(kubeconfig: string | undefined, loginTimeoutMs: number): Promise<Candidate[]> {
  const paths = kubeconfigFiles(kubeconfig);
  if (paths.length === 0) throw new Error("no kubeconfig was found; pass --kubeconfig or set KUBECONFIG");
  const files = await readConfigFiles(paths);
  const logins = sharedLogins(loginTimeoutMs);
  return contextNames(files).map((name) => ({
    name,
    labels() {
      const what = `the extension ${extension} of context "${name}"`;
      return parseWith(extensionSchema, contextExtension(files, name, extension) ?? {}, what).labels ?? {};
    },
    credentials: async () => contextCredentials(findContext(files, name), logins),
  }));
}
