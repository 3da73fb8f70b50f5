import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { objectsAt, parseJson } from "../src/api/json.ts";
import { median, type Result } from "./result.ts";

const command = fileURLToPath(new URL("../dist/keelson.js", import.meta.url));
const rounds = 3;

/** A blocked update, which exits with 1, takes as much work as any other. */
function diff(kubeconfig: string, releaseDir: string): Promise<string> {
  const args = [command, "diff", releaseDir, `--kubeconfig=${kubeconfig}`, "--output=json"];
  return new Promise((resolve, reject) => {
    execFile(process.execPath, args, { maxBuffer: 2 ** 28 }, (error, stdout, stderr) =>
      error && (error.code !== 1 || !stdout) ? reject(new Error(`keelson diff failed: ${stderr}`)) : resolve(stdout),
    );
  });
}

/** Times the built command. Its first run is apart, since the server then sets up every kind that nobody has listed yet. */
export async function benchDiff(kubeconfig: string, releaseDir: string): Promise<Result[]> {
  const seconds: number[] = [];
  let output = "";
  for (let round = 0; round <= rounds; round++) {
    const began = performance.now();
    output = await diff(kubeconfig, releaseDir);
    seconds.push((performance.now() - began) / 1000);
  }
  const [first = NaN, ...later] = seconds;
  return [
    { name: "diff, first run", value: first, unit: "s" },
    { name: "diff, later runs", value: median(later), unit: "s" },
    { name: "diff, changes listed", value: objectsAt(parseJson(output), "changes").length, unit: "objects" },
  ];
}
