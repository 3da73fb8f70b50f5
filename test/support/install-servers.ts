import { findBinaries } from "../../src/sandbox/binaries.ts";

/** On a fresh machine, installs etcd and kube-apiserver once, in sight and before any test's clock runs. */
export async function setup(): Promise<void> {
  await findBinaries(process.env, console.error);
}
