import { Option } from "commander";

export function profileOption(): Option {
  return new Option("--profile <name>", "the cluster profile (default: self-managed-high-availability)");
}
