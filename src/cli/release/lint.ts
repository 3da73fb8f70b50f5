import { parseRelease, type ParseOptions } from "../../release/format/parse.ts";
import { ReleaseError, type ReleaseFiles } from "../../release/format/release.ts";
import { lintRelease, type Finding } from "../../rollout/plan/lint.ts";
import type { OutputFormat } from "../output.ts";
import type { RegistryFlags } from "../options/registry.ts";
import { printFindings } from "./findings.ts";
import { openSource } from "./source.ts";

type LintFlags = RegistryFlags & { output?: OutputFormat; profile?: string };

function findingsIn(files: ReleaseFiles, options: ParseOptions): Finding[] {
  try {
    const release = parseRelease(files, options);
    const findings = lintRelease(release);
    if (release.manifests.length > 0) return findings;
    return [...findings, { severity: "error", file: "release-manifests", message: "the profile includes no manifest" }];
  } catch (error) {
    if (!(error instanceof ReleaseError)) throw error;
    return error.problems.map((problem) => ({ severity: "error", ...problem }));
  }
}

export async function runLint(source: string, flags: LintFlags): Promise<void> {
  const { files, image } = await openSource(source, flags);
  await printFindings(flags.output, { findings: findingsIn(files, { image, profile: flags.profile }) });
}
