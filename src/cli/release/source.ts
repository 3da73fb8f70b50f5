import { printable } from "../../api/text.ts";
import { isReference, type OpenedRelease, openRelease } from "../../release/open.ts";
import { describeProblem, type Problem } from "../../release/format/release.ts";
import type { RegistryOptions } from "../../release/registry/options.ts";
import { paint } from "../output.ts";
import { registryOptions, type RegistryFlags } from "../options/registry.ts";

/** The image that templates get for a release that is not in a registry. A path could break the YAML around it. */
export const unpublishedImage = "unpublished.invalid/release";

export async function openSource(
  source: string,
  flags: RegistryFlags,
  registry?: RegistryOptions,
): Promise<OpenedRelease> {
  const opened = await openRelease(source, registry ?? (await registryOptions(flags)));
  return { ...opened, image: opened.digest && isReference(opened.image) ? opened.image : unpublishedImage };
}

export function printWarnings(warnings: Problem[]): void {
  for (const warning of warnings) {
    console.error(`${paint("yellow", "warning", process.stderr)}: ${printable(describeProblem(warning))}`);
  }
}
