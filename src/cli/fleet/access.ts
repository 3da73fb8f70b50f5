// How a command that someone pastes into a shell reaches one cluster of a fleet.
import { delimiter, resolve } from "node:path";
import { shellWord } from "../../api/text.ts";
import type { FleetChoice } from "../../fleet/clusters.ts";
import { kubeconfigFiles } from "../../kube/credentials.ts";
import { clusterFlags } from "../options/cluster.ts";

/** `flags` suit keelson, kubectl and oc alike. `setup` has to be run before them. Both are quoted for a shell. */
export type Access = { flags: string; setup?: string };

export function accessTo(name: string, { kubeconfig, clusterApi, context, namespace: only }: FleetChoice): Access {
  if (!clusterApi) return { flags: clusterFlags({ kubeconfig, context: name }).join(" ") };
  // A Cluster has no context. Without the file its commands fail, and do not fall back to another cluster.
  const [namespace = "", cluster = ""] = only ? [only, name] : name.split("/");
  const file = shellWord(`${namespace}_${cluster}.kubeconfig`);
  const get = [
    "get",
    `secret/${cluster}-kubeconfig`,
    `--namespace=${namespace}`,
    "--output=go-template={{base64decode .data.value}}",
  ];
  const command = ["kubectl", ...clusterFlags({ kubeconfig, context }), ...get.map(shellWord)].join(" ");
  return { flags: `--kubeconfig=${file}`, setup: `(umask 077 && ${command} > ${file})` };
}

/** Another shell may have another KUBECONFIG, in which a context such as `admin` is another cluster. */
export function accessFromAnyShell(name: string, choice: FleetChoice): Access {
  const files = kubeconfigFiles(choice.kubeconfig).map((file) => resolve(file));
  if (files.length <= 1) return accessTo(name, { ...choice, kubeconfig: files[0] });
  // The flag takes only one file.
  const { flags, setup } = accessTo(name, choice);
  return {
    flags,
    setup: [`export KUBECONFIG=${shellWord(files.join(delimiter))}`, setup].filter(Boolean).join(" && "),
  };
}
