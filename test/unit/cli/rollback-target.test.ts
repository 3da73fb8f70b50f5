import { expect, test } from "vitest";
import { findTarget } from "../../../src/cli/rollback/target.ts";

const entry = (version: string, state: string, day: number) => ({
  version,
  image: `registry.example/release:${version}`,
  state,
  startedTime: `2026-01-0${day}T00:00:00Z`,
});

test("during a change of values, keelson rollback does not undo the update before it", async () => {
  const history = [entry("1.1.0", "Partial", 3), entry("1.1.0", "Completed", 2), entry("1.0.0", "Completed", 1)];
  const cluster = { clusterVersion: { status: { history } }, status: { history, stored: history } };
  await expect(findTarget({ cluster } as any, [])).rejects.toThrow(
    /change of values is under way.*keelson values set.*keelson update --to 1\.0\.0/s,
  );
});
