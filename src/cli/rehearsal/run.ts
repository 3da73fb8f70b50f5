import { tmpdir } from "node:os";
import { join } from "node:path";
import { messageOf } from "../../api/text.ts";
import type { GivenValues } from "../../desired/values/requested.ts";
import { aborted, shutdownSignal } from "../../kube/signals.ts";
import { writeReleaseFolder } from "../../release/format/folder.ts";
import { parseRelease } from "../../release/format/parse.ts";
import { withImagesFrom } from "../../release/format/relocate.ts";
import {
  describeProblem,
  type Manifest,
  type Release,
  ReleaseError,
  type ReleaseFiles,
} from "../../release/format/release.ts";
import { startSandbox } from "../../sandbox/index.ts";
import { createWorkspace } from "../../sandbox/workspace.ts";
import type { RegistryFlags } from "../options/registry.ts";
import { type OutputFormat, printToStderr } from "../output.ts";
import { printFindings } from "../release/findings.ts";
import { openSource } from "../release/source.ts";
import { readValueFlags } from "../values/flags.ts";
import type { ValueFlags } from "../values/options.ts";
import { readExisting } from "./existing.ts";
import { Findings } from "./findings.ts";
import { type Candidate, type Rehearsal, rehearse } from "./rehearse.ts";
import { admissionFlag, filesWithoutServers } from "./servers.ts";
import { completeValues } from "./values.ts";

type TestFlags = RegistryFlags &
  ValueFlags & {
    from?: string;
    existing?: string[];
    kubernetesVersion?: string;
    timeout: number;
    output?: OutputFormat;
    profile?: string;
  };

type Opened = { name: string; files: ReleaseFiles; original: Release };

/** The operator never pulls it. If it did, the address would keep it on this machine. */
const imageOf = (name: string): string => `127.0.0.1:0/rehearsal:${name}`;

async function open(source: string, name: string, flags: TestFlags): Promise<Opened> {
  // A rehearsal pulls no image, and its operator reads a folder, which cannot say where copies are.
  const files = withImagesFrom((await openSource(source, flags)).files, undefined);
  const original = parseRelease(files, { image: imageOf(name), profile: flags.profile });
  if (original.manifests.length === 0)
    throw new ReleaseError([{ file: "release-manifests", message: "the profile includes no manifest" }]);
  return { name, files, original };
}

/** Writes the release where the operator can read it, and completes its values so that they suit `manifests`. */
function stage(
  { name, files, original }: Opened,
  dir: string,
  given: GivenValues,
  manifests: Manifest[],
  profile?: string,
): Candidate {
  const { values, madeUp } = completeValues(original.declarations?.parameters ?? {}, given, manifests);
  const changed = filesWithoutServers(files, original);
  const folder = join(dir, name);
  writeReleaseFolder(folder, changed ?? files);
  const release = changed ? parseRelease(changed, { image: original.image, profile }) : original;
  return { original, release, folder, values, madeUp, isUnderTest: name === "new" };
}

export async function runTest(source: string, flags: TestFlags): Promise<void> {
  const { profile, output } = flags;
  let target: Opened;
  try {
    target = await open(source, "new", flags);
  } catch (error) {
    if (!(error instanceof ReleaseError)) throw error;
    const findings = error.problems.map((problem) => ({ severity: "error" as const, reason: "Refused", ...problem }));
    return printFindings(output, { findings, unchecked: [] });
  }
  const earlier =
    flags.from === undefined
      ? undefined
      : await open(flags.from, "old", flags).catch((error: unknown) => {
          throw new Error(`--from: ${messageOf(error)}`, { cause: error });
        });
  const parameters = { ...earlier?.original.declarations?.parameters, ...target.original.declarations?.parameters };
  const given = (await readValueFlags(flags))(parameters, {});
  const existing = await readExisting(flags.existing ?? []);

  // Both releases get the same made-up values, or the update would seem to change them.
  const manifests = [...(earlier?.original.manifests ?? []), ...target.original.manifests];

  const findings = new Findings();
  const workspace = createWorkspace(join(tmpdir(), "keelson-rehearsal-"));
  try {
    const [from, to] = [
      earlier && stage(earlier, workspace.dir, given, manifests, profile),
      stage(target, workspace.dir, given, manifests, profile),
    ];
    for (const [name, value] of to.madeUp)
      findings.add(to, {
        reason: "NotChecked",
        message: `the parameter ${name} was not given, so ${JSON.stringify(value)} was made up`,
      });
    await inSandbox({ from, to, existing, profile, findings, onProgress: printToStderr }, flags);
  } catch (error) {
    for (const finding of findings.report.findings) printToStderr(`found so far: ${describeProblem(finding)}`);
    throw error;
  } finally {
    await workspace.close();
  }
  await printFindings(output, findings.report);
}

async function inSandbox(rehearsal: Omit<Rehearsal, "sandbox" | "stop">, flags: TestFlags): Promise<void> {
  const { kubernetesVersion, timeout } = flags;
  const stop = new AbortController();
  const onCrash = (error: Error): void => stop.abort(error);
  // Until this returns, a signal ends the process, after which each workspace cleans up by itself.
  const sandbox = await startSandbox({
    kubernetesVersion,
    audit: true,
    apiServerArgs: [admissionFlag],
    // With large CRDs, collecting garbage is much of the server's work.
    apiServerEnv: { GOGC: "400", GOMEMLIMIT: "1500MiB" },
    onProgress: printToStderr,
    onCrash,
  });
  void aborted(shutdownSignal()).then(() => stop.abort(new Error("interrupted")));
  const timer = setTimeout(
    () => stop.abort(new Error(`the rehearsal did not end within ${timeout / 1000} s; see --timeout`)),
    timeout,
  );
  try {
    await rehearse({ ...rehearsal, sandbox, stop });
  } catch (error) {
    throw stop.signal.aborted ? stop.signal.reason : error;
  } finally {
    clearTimeout(timer);
    await sandbox.stop();
  }
}
