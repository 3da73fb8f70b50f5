// Runs helm and kustomize.
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { releaseLimits } from "../format/limits.ts";

const homePages = {
  helm: "https://helm.sh/docs/intro/install/",
  kustomize: "https://kubectl.docs.kubernetes.io/installation/kustomize/",
};

type Tool = keyof typeof homePages;
type Call = { input?: string; timeZone?: string };
export type Output = { stdout: string; stderr: string };

export class MissingTool extends Error {}

/** The outside programs of one build, and its temporary files. */
export class Tools {
  readonly #scratch = mkdtempSync(join(tmpdir(), "keelson-build-"));
  readonly #waiting: (() => void)[] = [];
  readonly #running = new Set<Promise<Output>>();
  #free = availableParallelism();
  #isClosed = false;

  newFolder(): string {
    return mkdtempSync(join(this.#scratch, "work-"));
  }

  /** Waits for a free processor first. The error has the program's own message. */
  async run(tool: Tool, args: string[], call: Call = {}): Promise<Output> {
    if (--this.#free < 0) await new Promise<void>((resolve) => this.#waiting.push(resolve));
    const result = this.#isClosed ? Promise.reject(new Error("the build has ended")) : this.#start(tool, args, call);
    this.#running.add(result);
    try {
      return await result;
    } finally {
      this.#running.delete(result);
      this.#free++;
      this.#waiting.shift()?.();
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.allSettled(this.#running);
    rmSync(this.#scratch, { recursive: true, force: true });
  }

  #start(tool: Tool, args: string[], { input = "", timeZone = "UTC" }: Call): Promise<Output> {
    // Nothing of this machine may reach the output: no cluster, no plugin, no setting of Helm's, no time zone.
    const inherited = Object.entries(process.env).filter(([name]) => !/^(HELM|KUBERNETES|KUSTOMIZE)_/.test(name));
    const nowhere = join(this.#scratch, "none");
    const env = { ...Object.fromEntries(inherited), KUBECONFIG: nowhere, HELM_PLUGINS: nowhere, TZ: timeZone };
    return new Promise((resolve, reject) => {
      const child = execFile(tool, args, { env, maxBuffer: releaseLimits.totalBytes }, (error, stdout, stderr) => {
        if (!error) return resolve({ stdout, stderr });
        const install = `see ${homePages[tool]}, or run \`brew install ${tool}\``;
        if (error.code === "ENOENT")
          return reject(new MissingTool(`${tool} is not on the PATH. To get it, ${install}`));
        const said = stderr.replace(/^Use --debug flag.*/m, "").replace(/^Error: /m, "");
        const cause = said.trim() || (error.signal ? `it was ended by ${error.signal}` : `it ended with ${error.code}`);
        reject(new Error(`${tool} failed: ${cause.replaceAll(/\n+/g, "\n    ")}`));
      });
      // A program that fails early does not read its input, and its own message says why.
      child.stdin?.on("error", () => {}).end(input);
    });
  }
}
