import { describe, expect, test } from "vitest";
import { checkPreconditions, isCheckName } from "../../../src/updates/preconditions.ts";
import { clusterAt, release } from "./fixtures.ts";
import { map, operator, override, upgradeable } from "./upgradeable-fixtures.ts";

function check(
  history: string[],
  to: string,
  { sources = {}, status = {}, spec = {}, ...rest }: Record<string, any> = {},
) {
  const clusterVersion = clusterAt(
    history,
    { overrides: sources.overrides, ...spec },
    { availableUpdates: [release(to)], ...status },
  );
  const condition = upgradeable({ progressing: history[0]?.startsWith("~"), ...sources });
  const input = { clusterVersion, target: release(to), upgradeable: condition, force: false, waived: [] };
  return checkPreconditions({ ...input, ...rest });
}
const reasons = (lines: string[]) => lines.map((line) => /failed because of "([^"]+)": \S/.exec(line)?.[1]);
const riskNames = (lines: string[]) => lines.map((line) => /^(\w+): \S/.exec(line)?.[1]);

describe("preconditions", () => {
  test.each<[string, string, string[], string[]]>([
    ["", "7.0.0", [], []],
    ["1.0.0", "1.0.5", [], []],
    ["1.0.0", "1.1.0", [], []],
    ["1.0.0", "1.2.0", ["MultipleMinorVersionsUpdate"], []],
    ["1.9.0", "2.0.0", ["MajorVersionUpdate"], []],
    ["4.22.3", "5.0.1", [], []],
    ["4.22.3", "5.1.0", ["MajorVersionUpdate"], []],
    ["1.0.2 1.0.1 1.0.0", "1.0.1", [], []],
    ["~1.0.2 1.0.1", "1.0.1", [], []],
    ["1.0.2 1.0.1 1.0.0", "1.0.0", ["LowDesiredVersion"], []],
    ["1.1.0 1.0.0", "1.0.0", ["LowDesiredVersion"], []],
    ["1.0.0", "1.0.0-rc.1", ["LowDesiredVersion"], []],
    ["~1.1.0 1.0.0", "1.1.1", [], ["MinorVersionClusterUpdateInProgress"]],
    ["~5.0.0 4.22.0", "5.0.1", [], ["MajorVersionClusterUpdateInProgress"]],
    ["~1.1.0 1.0.0", "1.2.0", ["ClusterVersionUpdating"], []],
    ["~1.0.1 1.0.0", "1.0.2", [], []],
    ["1.0.0", "latest", Array(3).fill("InvalidDesiredVersion"), []],
    ["nightly", "1.0.0", [], ["InvalidCurrentVersion"]],
  ])("with history [%s], %s has blockers %j and risks %j", (history, to, blockers, risks) => {
    const result = check(history.split(" ").filter(Boolean), to);
    expect([reasons(result.blockers), riskNames(result.acceptedRisks)]).toEqual([blockers, risks]);
  });

  test.each([
    [true, 'A rollback goes only to the previous completed release: see "keelson rollback".'],
    [false, "The only way back is to the previous release, within the same minor version."],
  ])("with rollbacks allowed: %s, going back two releases is refused with: %s", (isAllowed, rule) => {
    const wayBack = { isRollback: false, isAllowed, passed: [], unknown: [] };
    expect(check(["1.2.0", "1.1.0", "1.0.0"], "1.0.0", { wayBack }).blockers).toEqual([expect.stringContaining(rule)]);
  });

  test("a point of no return that was passed twice is counted once", () => {
    const point = { id: "a", version: "1.1.0", object: "Job.batch shop/migrate", reason: "why", state: "Passed" };
    const passed = [point, point, { ...point, id: "b" }];
    const wayBack = { isRollback: true, isAllowed: true, passed, unknown: [] };
    expect(check(["1.1.0", "1.0.0"], "1.0.0", { wayBack }).blockers).toEqual([
      expect.stringContaining("Job.batch shop/migrate: why (and 1 more)"),
    ]);
  });

  test("a withdrawal does not bar a rollback, even one under upstream's rule", () => {
    const target = { version: "1.0.0", image: "shop@sha256:1" };
    const withdrawn = [{ version: "1.0.0", digest: "sha256:1", reason: "broken" }];
    const blocking = (isRollback: boolean) => {
      const wayBack = { isRollback, isAllowed: false, passed: [], unknown: [] };
      return check(["1.0.1", "1.0.0"], "1.0.0", { target, withdrawn, wayBack }).blockingChecks;
    };
    expect([blocking(false), blocking(true)]).toEqual([["Withdrawn"], []]);
  });

  test("with an override, a patch update goes ahead with a warning", () => {
    const sources = { overrides: [override] };
    const patch = check(["1.0.0"], "1.0.1", { sources });
    expect([patch.blockers, riskNames(patch.acceptedRisks)]).toEqual([[], ["ClusterVersionOverridesSet"]]);
  });

  test("with an override, a minor update is refused", () => {
    const sources = { overrides: [override] };
    expect(check(["1.0.0"], "1.1.0", { sources }).blockers).toEqual([
      expect.stringMatching(
        /^Precondition "ClusterVersionUpgradeable" failed because of "ClusterVersionOverrides": .*shop\/web/,
      ),
    ]);
  });

  const sources = { operators: [operator("db", "False")], adminGates: map({ "ack-1.0-a": "Read" }) };

  test("every blocker is reported at once, with the check that waives it", () => {
    const { blockers, blockingChecks } = check(["1.0.0"], "1.3.0", { sources });
    expect(reasons(blockers)).toEqual(["MultipleMinorVersionsUpdate", "MultipleReasons"]);
    expect(blockingChecks).toEqual(["ClusterVersionGiantHop", "AdminAck-ack-1.0-a", "ClusterOperatorUpgradeable-db"]);
    expect(blockingChecks.every(isCheckName)).toBe(true);
  });

  test("the reported checks, once waived, clear every blocker", () => {
    const { blockingChecks } = check(["1.0.0"], "1.3.0", { sources });
    const waived = check(["1.0.0"], "1.3.0", { sources, waived: blockingChecks });
    expect(waived.blockers).toEqual([]);
    expect(waived.acceptedRisks.map((line) => /^Waived (\S+): /.exec(line)?.[1])).toEqual(blockingChecks);
  });

  test("a waiver of one source leaves the others standing", () => {
    const result = check(["1.0.0"], "1.1.0", { sources, waived: ["ClusterOperatorUpgradeable-db", "AdminAck-other"] });
    expect(result.blockingChecks).toEqual(["AdminAck-ack-1.0-a"]);
    expect(result.acceptedRisks).toEqual([expect.stringContaining("Busy: not now")]);
    expect(check(["1.0.0"], "1.1.0", { sources, waived: ["ClusterVersionUpgradeable"] }).blockers).toEqual([]);
  });

  test("force passes everything, and records it", () => {
    expect(check(["1.0.0"], "1.3.0", { sources, force: true })).toMatchObject({
      blockers: [],
      acceptedRisks: [
        "Forced: ClusterVersionGiantHop: 1.0.0 to 1.3.0 skips 1.1.",
        expect.stringMatching(/^Forced: ClusterVersionUpgradeable: /),
      ],
    });
  });

  test("a missing image refuses the update, unless that is waived or forced", () => {
    const missingImages = ["r.test/web:2"];
    expect(check(["1.0.0"], "1.0.1", { missingImages }).blockingChecks).toEqual(["MissingImages"]);
    const passed = [{ waived: ["MissingImages"] }, { force: true }].map((how) =>
      check(["1.0.0"], "1.0.1", { missingImages, ...how }),
    );
    expect(passed).toMatchObject([
      { blockers: [], acceptedRisks: ["Waived MissingImages: the registry lacks 1 image (r.test/web:2)."] },
      { blockers: [], acceptedRisks: ["Forced: MissingImages: the registry lacks 1 image (r.test/web:2)."] },
    ]);
  });

  const conditional = (status: string, reason: string) => [
    { release: release("1.0.1"), risks: [], conditions: [{ type: "Recommended", status, reason, message: "text" }] },
  ];
  test.each([
    [{}, undefined, []],
    [{ channel: "stable" }, undefined, ["UnknownUpdate"]],
    [{}, conditional("False", "SlowDisks"), ["SlowDisks"]],
    [{}, conditional("Unknown", "EvaluationFailed"), ["EvaluationFailed"]],
    [{}, conditional("True", "AllExposedRisksAccepted"), ["AllExposedRisksAccepted"]],
    [{}, conditional("True", "NotExposedToRisks"), []],
  ])("the graph's opinion only ever warns, here of $2", (spec, conditionalUpdates, risks) => {
    const result = check(["1.0.0"], "1.0.1", { spec, status: { availableUpdates: null, conditionalUpdates } });
    expect([result.blockers, riskNames(result.acceptedRisks)]).toEqual([[], risks]);
  });
});
