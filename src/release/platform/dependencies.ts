// Does what `helm dependency build` does, but with the lock file and cache, and without writing to the chart's folder.
import { copyFileSync, cpSync, existsSync, mkdirSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { FAILSAFE_SCHEMA, load } from "js-yaml";
import satisfies from "semver/functions/satisfies.js";
import * as z from "zod";
import { parseWith } from "../../api/validation.ts";
import { decodeText } from "../../yaml/decode.ts";
import type { ChartCache } from "./chart-cache.ts";
import type { Tools } from "./tools.ts";

const dependencySchema = z.object({
  name: z.string().regex(/^\w[\w.-]*$/),
  version: z.string().nullish(),
  repository: z.string().nullish(),
});
const chartFileSchema = z.object({ name: z.string().nullish(), dependencies: z.array(dependencySchema).nullish() });
type Dependency = z.infer<typeof dependencySchema>;

/** Every scalar stays text, as Helm reads a version. */
function readChartFile(folder: string, name: string): z.infer<typeof chartFileSchema> {
  const file = join(folder, name);
  if (!existsSync(file)) return {};
  const value = load(decodeText(readFileSync(file)), { schema: FAILSAFE_SCHEMA, json: true, filename: file });
  return parseWith(chartFileSchema, value ?? {}, file);
}

/** The dependencies that are not in `charts/`, at the versions that the chart's own lock file chose. */
function missingDependencies(folder: string): Dependency[] {
  const listedIn = (...names: string[]): Dependency[] =>
    names.flatMap((name) => readChartFile(folder, name).dependencies ?? []);
  const charts = join(folder, "charts");
  const present = (existsSync(charts) ? readdirSync(charts) : []).map((entry) =>
    entry.endsWith(".tgz")
      ? entry.replace(/(-v?\d+\.\d+.*)?\.tgz$/, "")
      : readChartFile(join(charts, entry), "Chart.yaml").name,
  );
  const locked = listedIn("Chart.lock", "requirements.lock");
  return listedIn("Chart.yaml", "requirements.yaml")
    .filter(({ name }) => !present.includes(name))
    .map((wanted) => {
      const fits = ({ name, repository, version }: Dependency): boolean =>
        name === wanted.name &&
        repository === wanted.repository &&
        satisfies(version ?? "", (wanted.version ?? "*").replaceAll(",", " "));
      return locked.find(fits) ?? wanted;
    });
}

/** A folder with the chart and all its dependencies: `folder` itself, or a copy. */
export async function withDependencies(
  folder: string,
  context: { tools: Tools; charts: ChartCache },
  parents: string[] = [],
): Promise<string> {
  const missing = missingDependencies(folder);
  if (missing.length === 0) return folder;
  const real = realpathSync(folder);
  if (parents.includes(real)) throw new Error(`${folder} depends on itself`);
  const copy = join(context.tools.newFolder(), "chart");
  cpSync(real, copy, { recursive: true, dereference: true });
  mkdirSync(join(copy, "charts"), { recursive: true });
  // A chart that is used under two aliases is listed twice.
  const distinct = new Map(missing.map((one) => [`${one.name} ${one.version}`, one]));
  for (const [index, { name, version, repository }] of [...distinct.values()].entries()) {
    const target = join(copy, "charts", `${name}-${index}`);
    const path = repository?.match(/^file:\/\/(.+)/)?.[1];
    if (path) {
      const source = isAbsolute(path) ? path : join(folder, path);
      if (!existsSync(source)) throw new Error(`its dependency ${name} is at ${source}, which does not exist`);
      const complete = await withDependencies(source, context, [...parents, real]);
      cpSync(complete, target, { recursive: true, dereference: true });
    } else if (repository && /^(https?|oci):\/\//.test(repository)) {
      copyFileSync(
        await context.charts.archiveOf({ repo: repository, name, version: version ?? "*" }),
        `${target}.tgz`,
      );
    } else {
      throw new Error(`its dependency ${name} is not in ${join(folder, "charts")}, and its repository is not a URL`);
    }
  }
  return copy;
}
