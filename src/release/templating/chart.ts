// Finds the parameters and generated values in what a chart renders.
import { isJsonObject, type JsonObject } from "../../api/json.ts";
import { fileParser, type ParsedFile } from "../format/documents.ts";
import type { Definitions } from "../values/definitions.ts";
import type { Parameters } from "../values/parameters.ts";
import { fill, referenceTo } from "../values/references.ts";

export type ChartInput = {
  component: string;
  file: string;
  namespace: string;
  /** They hold references. */
  values: JsonObject;
  parameters: Parameters;
  /** Runs `helm template` and the component's patches. With `timeZone`, helm must get it as `TZ`. */
  render: (values: JsonObject, timeZone?: string) => Promise<string>;
};

export async function templateChart(input: ChartInput): Promise<{ parsed: ParsedFile; definitions: Definitions }> {
  const values = fill(input.values, (name) => {
    const parameter = input.parameters[name];
    return !parameter || parameter.type === "string" ? referenceTo(name) : (parameter.default ?? 1);
  });
  const text = await input.render(isJsonObject(values) ? values : {});
  return { parsed: fileParser()(input.file, Buffer.from(text)), definitions: {} };
}
