import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import type { Result } from "../result.ts";
import { charts } from "./charts.ts";
import { parameters } from "./parameters.ts";
import { pruning, rollback } from "./updates.ts";

/** Each has its usual size: in charts, in parameters, or in components of 40 objects. */
const features = [
  { measure: charts, usualSize: 8 },
  { measure: parameters, usualSize: 20 },
  { measure: pruning, usualSize: 4 },
  { measure: rollback, usualSize: 8 },
];

/** Each feature at its usual size and at ten times that. The target for every ratio is at most 12. */
export async function benchFeatures(keelson: string[], scratch: string): Promise<Result[]> {
  const results: Result[] = [];
  for (const { measure, usualSize } of features) {
    const at = (size: number): Promise<Result[]> =>
      measure({ keelson, dir: mkdtempSync(join(scratch, "feature-")) }, size);
    const [usual, large] = [await at(usualSize), await at(10 * usualSize)];
    for (const [index, { name, value, unit }] of usual.entries()) {
      const largeValue = large[index]?.value ?? NaN;
      results.push(
        { name: `${name}: usual size`, value, unit },
        { name: `${name}: ten times the size`, value: largeValue, unit },
        { name: `${name}: ratio`, value: largeValue / value, unit: "×" },
      );
    }
  }
  return results;
}
