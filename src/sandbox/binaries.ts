import { spawnSync } from "node:child_process";
import { accessSync, constants, rmSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join, resolve } from "node:path";
import { messageOf } from "../api/text.ts";
import { installOnce } from "./cache.ts";
import { installWithConda } from "./conda.ts";
import { type Archive, downloadEnvtest, envtestArchive, envtestVersion } from "./envtest.ts";

export interface Binaries {
  etcd: string;
  apiServer: string;
}

const defaultVersion = "1.34";

/**
 * Finds the two servers on this machine, or else installs them into the user's cache. If `KEELSON_KUBERNETES_VERSION`
 * is set, servers of any other version are passed over.
 */
export async function findBinaries(
  env: NodeJS.ProcessEnv,
  onProgress: (line: string) => void,
  archive: () => Archive = envtestArchive,
): Promise<Binaries> {
  if (process.platform === "win32") throw new Error("the sandbox runs on Linux and macOS; on Windows, use WSL");
  const wanted = env.KEELSON_KUBERNETES_VERSION ? parseVersion(env.KEELSON_KUBERNETES_VERSION) : undefined;
  const isWanted = ({ apiServer }: Binaries): boolean => !wanted || isWithin(versionOf(apiServer), wanted);
  if (env.KUBEBUILDER_ASSETS) {
    const assets = serversIn([resolve(env.KUBEBUILDER_ASSETS)]);
    if (!assets)
      throw new Error(`KUBEBUILDER_ASSETS is ${env.KUBEBUILDER_ASSETS}, which must hold both etcd and kube-apiserver`);
    if (isWanted(assets)) return assets;
  }
  const path = (env.PATH ?? "").split(delimiter).filter((dir) => isAbsolute(dir));
  const onPath = serversIn(path);
  if (onPath && isWanted(onPath)) return onPath;

  const kubernetesVersion = wanted ?? defaultVersion;
  const cache = env.XDG_CACHE_HOME || join(env.HOME || homedir(), ".cache");
  const target = resolve(cache, "keelson", `kubernetes-${kubernetesVersion}-${process.platform}-${process.arch}`);
  const installedIn = (prefix: string): Binaries | undefined => serversIn([join(prefix, "bin")]);
  const installed = installedIn(target);
  if (installed) return installed;

  // Where conda is only a shell function, these variables name the program behind it.
  const conda =
    ["micromamba", "mamba", "conda"].map((name) => programIn(path, name)).find(Boolean) ??
    [env.MAMBA_EXE, env.CONDA_EXE].find((file) => file && isProgram(file));
  try {
    return await installOnce(target, installedIn, onProgress, async (workspace, prefix) => {
      onProgress(`Installing etcd and kube-apiserver ${kubernetesVersion} into ${target} (first run only)`);
      const download = (): Promise<void> => downloadEnvtest(archive(), workspace.dir, join(prefix, "bin"), onProgress);
      const canDownload = isWithin(envtestVersion, kubernetesVersion);
      if (!conda && canDownload) return download();
      if (!conda) throw new Error(`Kubernetes ${kubernetesVersion} needs micromamba, mamba or conda`);
      try {
        await installWithConda({ conda, kubernetesVersion, env, workspace, prefix, onProgress });
      } catch (first) {
        if (!canDownload) throw first;
        // conda-forge does not have both packages for every platform.
        onProgress("That failed; trying the envtest archive");
        rmSync(prefix, { recursive: true, force: true });
        await download().catch((second: unknown) => {
          throw new Error(`${messageOf(first)}\nThe download failed too: ${messageOf(second)}`);
        });
      }
    });
  } catch (error) {
    const advice = "put them on PATH, or their folder in KUBEBUILDER_ASSETS";
    throw new Error(`cannot install etcd and kube-apiserver (${advice}): ${messageOf(error)}`, { cause: error });
  }
}

function parseVersion(text: string): string {
  const version = /^v?(1\.\d+(?:\.\d+)?)$/.exec(text.trim())?.[1];
  if (!version) throw new Error(`"${text}" is not a Kubernetes version, such as 1.31 or 1.31.2`);
  return version;
}

function versionOf(apiServer: string): string {
  return /\d+\.\d+\.\d+/.exec(spawnSync(apiServer, ["--version"], { encoding: "utf8" }).stdout)?.[0] ?? "";
}

function isWithin(version: string, wanted: string): boolean {
  return `${version}.`.startsWith(`${wanted}.`);
}

function serversIn(dirs: string[]): Binaries | undefined {
  const etcd = programIn(dirs, "etcd");
  const apiServer = programIn(dirs, "kube-apiserver");
  return etcd && apiServer ? { etcd, apiServer } : undefined;
}

function programIn(dirs: string[], name: string): string | undefined {
  return dirs.map((dir) => join(dir, name)).find(isProgram);
}

function isProgram(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}
