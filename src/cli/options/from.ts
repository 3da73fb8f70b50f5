import { Option } from "commander";

/** `--from PATH`, for a command that can read a dump in place of a cluster. */
export function fromOption(): Option {
  const help = 'read a must-gather, or saved "kubectl get -o json|yaml" output (- for standard input)';
  return new Option("--from <path>", help).conflicts(["kubeconfig", "context"]);
}
