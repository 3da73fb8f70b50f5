import { jsonOf, metadataFile, type Manifest, type Problem, type Release } from "../../release/format/release.ts";
import type { Finding } from "../../rollout/plan/lint.ts";

export type Fault = "Deadlock" | "Immutable" | "DataLoss" | "WriteAtRest" | "Refused" | "UnknownField" | "Precondition";

/** What the rehearsal has to say of one manifest, or of the release. `NotChecked` is for what it could not play. */
export type Remark = { reason: Fault | "NotChecked"; manifest?: Manifest; message: string; isWarning?: boolean };

/** `version` is that of the release which has the file. */
export type Note = Problem & { version: string };

/** What `-o` prints. */
export type Report = { findings: (Finding & Note & { reason: Fault })[]; unchecked: Note[] };

const byPlace = (a: Note, b: Note): number =>
  a.file === b.file ? (a.line ?? 0) - (b.line ?? 0) : a.file < b.file ? -1 : 1;

/** A short value, such as 1, is in many messages by chance. */
function quotes(message: string, value: string): boolean {
  return value.length > 5 ? message.includes(value) : message.replaceAll('"', "").includes(`value: ${value}:`);
}

/** A release as its author wrote it. `isUnderTest` is false for the one that is updated from. */
export type Subject = { original: Release; madeUp: ReadonlyMap<string, string>; isUnderTest: boolean };

export class Findings {
  readonly #report: Report = { findings: [], unchecked: [] };
  readonly #seen = new Set<string>();

  get report(): Report {
    return { findings: this.#report.findings.toSorted(byPlace), unchecked: this.#report.unchecked.toSorted(byPlace) };
  }

  /** The faults of the release that is updated from are only warnings, since the one under test may mend them. */
  add({ original, madeUp, isUnderTest }: Subject, remark: Remark): void {
    const { version } = original;
    // The operator's copy of a file may have been rewritten, and has other lines then.
    const written = original.manifests.find(
      ({ file, key }) => file === remark.manifest?.file && key === remark.manifest.key,
    );
    const blamed = [...madeUp].find(
      ([name, value]) =>
        remark.reason === "Refused" &&
        written &&
        jsonOf(written).includes(`keelson.${name}}`) &&
        quotes(remark.message, value),
    );
    const reason = blamed ? "NotChecked" : remark.reason;
    const advice = blamed ? `; the value of ${blamed[0]} is made up, so give one with --set` : "";
    const message = `${isUnderTest ? "" : `in ${version}: `}${remark.message}${advice}`;
    const note = { version, file: written?.file ?? metadataFile, line: written?.line, message };
    const identity = JSON.stringify(note);
    if (this.#seen.has(identity)) return;
    this.#seen.add(identity);
    const severity = isUnderTest && !remark.isWarning ? "error" : "warning";
    if (reason !== "NotChecked") this.#report.findings.push({ severity, reason, ...note });
    else if (isUnderTest || blamed) this.#report.unchecked.push(note);
  }
}
