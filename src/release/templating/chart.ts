// Finds the parameters and generated values in what a chart renders, by comparing renders.
import { objectKey, refOf } from "../../api/object.ts";
import type { ParsedFile } from "../format/documents.ts";
import { ReleaseError } from "../format/release.ts";
import { namespacedKindCheck } from "../format/scopes.ts";
import type { Definitions } from "../values/definitions.ts";
import { fieldsWithTime } from "./clock.ts";
import { defineValues } from "./define.ts";
import { explainDifferences, reasons, type Refusal } from "./findings.ts";
import { describePath, isIdentity } from "./names.ts";
import { repeatsForRandomText } from "./random.ts";
import { type ChartInput, type Render, Renderer } from "./renders.ts";

/**
 * `parsed` is the first render, with references in its documents. Its `text` still has that render's stand-ins and random
 * values. Throws a {@link ReleaseError}, which never quotes a generated value.
 */
export async function templateChart(input: ChartInput): Promise<{ parsed: ParsedFile; definitions: Definitions }> {
  const { component, file, namespace, parameters } = input;
  const renderer = new Renderer(input);
  const started = Date.now();
  const repeats: [Render, ...Render[]] = await renderer.start();
  const [{ parsed, objects }] = repeats;
  const isNamespaced = namespacedKindCheck(objects.map(({ body }) => body));

  function refuse(refusals: Refusal[]): void {
    if (refusals.length === 0) return;
    const problems = refusals.map(({ object: { body, source }, path, reason }) => {
      const ref = { ...(isNamespaced(body) && { namespace }), ...refOf(body) };
      // A name that differs between renders may hold a generated value.
      const isRandom = reason === reasons.generatedObject && (path.length === 0 || isIdentity(path));
      const what = isRandom ? `a ${body.kind}` : objectKey(ref);
      const field = describePath(reason === reasons.generatedObject && !isRandom ? path.slice(0, -1) : path);
      const parts = [`component ${component}`, source ? `${what} (${source})` : what, field, reason];
      return { file, message: parts.filter(Boolean).join(": ") };
    });
    throw new ReleaseError(problems);
  }

  const times = fieldsWithTime(objects, started, Date.now(), JSON.stringify(input.values));
  refuse(times.map((place) => ({ ...place, reason: reasons.time })));
  if (input.hasShortRandomText) repeats.push(...(await renderer.repeats(repeatsForRandomText - repeats.length)));
  const variants = await renderer.variants();
  let findings = explainDifferences([...repeats, ...variants], parameters);
  while (findings.moreRepeats > 0) {
    repeats.push(...(await renderer.repeats(findings.moreRepeats)));
    findings = explainDifferences([...repeats, ...variants], parameters);
  }
  refuse(findings.refusals);
  // The names of generated values must not depend on whether the chart writes the namespace.
  for (const { body } of objects) if (isNamespaced(body)) body.metadata.namespace ||= namespace;
  const { definitions, refusals } = await defineValues(findings, [...repeats, ...variants], parameters);
  refuse(refusals);
  return { parsed, definitions };
}
