import { lookupIn } from "../../src/desired/values/resolve.ts";
import { templateChart } from "../../src/release/templating/chart.ts";
import { fill, referenceTo } from "../../src/release/values/references.ts";

/** Analyses a chart that gets each parameter as the value of the same name. */
export async function analyse(render, parameters = {}, input = {}) {
  const values = Object.fromEntries(Object.keys(parameters).map((name) => [name, referenceTo(name)]));
  const { parsed, definitions } = await templateChart({
    component: "web",
    file: "chart",
    namespace: "shop",
    values,
    parameters,
    render: async (given, timeZone) => render(given, timeZone),
    ...input,
  });
  const objects: any[] = parsed.documents.map(({ value }) => value);
  const ofType = (type) => Object.entries<any>(definitions).filter(([, definition]) => definition.type === type);
  /** The objects as a cluster gets them. */
  const filled = (given = {}, generated = {}): any =>
    fill(objects, lookupIn({ parameters, definitions }, { parameters: given, generated }));
  return { objects, definitions, ofType, filled };
}

/** The message of the error that the analysis must end in. */
export const refusal = (...args: Parameters<typeof analyse>) =>
  analyse(...args).then(
    () => Promise.reject(new Error("the chart was accepted")),
    (error) => error.message,
  );

export const base64 = (text) => Buffer.from(String(text)).toString("base64");
