// Renders a chart with stand-ins that it accepts: some times alike, and then with one parameter changed at a time.
import { isJsonObject, type JsonObject } from "../../api/json.ts";
import { messageOf } from "../../api/text.ts";
import { ReleaseError } from "../format/release.ts";
import type { Parameter, Parameters, ParameterValue } from "../values/parameters.ts";
import { fill, namesIn, referenceTo, templatesIn } from "../values/references.ts";
import { describePath, keysWithReferences } from "./names.ts";
import { objectReader, type Output } from "./output.ts";
import { firstStandIns, otherStandIns, probes, statedValues, valuesNamedIn } from "./stand-ins.ts";

export type ChartInput = {
  component: string;
  file: string;
  namespace: string;
  /** They hold references. */
  values: JsonObject;
  parameters: Parameters;
  /** Whether the chart may make a random value that two renders show alike. */
  hasShortRandomText?: boolean;
  /** Runs `helm template` and the component's patches. Helm must get `timeZone` as `TZ`. */
  render: (values: JsonObject, timeZone: string) => Promise<string>;
};

export type StandIns = Record<string, ParameterValue>;
/** `changed` has the parameters whose stand-ins differ from the first render's. A render with none is a repeat. */
export type Render = Output & { standIns: StandIns; changed: string[] };

/** They are 26 hours apart, so a chart that prints the date prints two different ones. */
const [usualZone, otherZone] = ["Etc/GMT+12", "Etc/GMT-14"];
const maxAttempts = 20;

export class Renderer {
  readonly #input: ChartInput;
  readonly #read: (text: string) => Output;
  /** The parameters that the values refer to. */
  readonly #used = new Map<string, { parameter: Parameter; paths: string[] }>();
  #first: StandIns = {};

  constructor(input: ChartInput) {
    this.#input = input;
    this.#read = objectReader(input.file);
    const { parameters, values } = input;
    if (Object.keys(parameters).length === 0) return;
    const problems = Array.from(
      keysWithReferences(values),
      (path) => `${describePath(["values", ...path])}: a parameter cannot be used in a key; use a profile`,
    );
    for (const { path, text } of templatesIn(values)) {
      for (const name of namesIn(text)) {
        const parameter = Object.hasOwn(parameters, name) ? parameters[name] : undefined;
        const paths = [...(this.#used.get(name)?.paths ?? []), `/${path.join("/")}'`, `${path.join(".")}:`];
        if (parameter) this.#used.set(name, { parameter, paths });
        else problems.push(`${describePath(["values", ...path])}: ${referenceTo(name)} is not a parameter`);
      }
    }
    if (problems.length > 0) throw this.#error(...problems);
  }

  /** The first render, and one repeat of it. */
  async start(): Promise<[Render, Render]> {
    const tried = new Map<string, ParameterValue[]>();
    const advance = (name: string, parameter: Parameter, preferred: ParameterValue[]): boolean => {
      const before = tried.get(name) ?? [];
      const value = [...preferred, ...firstStandIns(name, parameter)].find((one) => !before.includes(one));
      if (value === undefined) return false;
      tried.set(name, [...before, value]);
      this.#first = { ...this.#first, [name]: value };
      return true;
    };
    for (const [name, { parameter }] of this.#used)
      if (!advance(name, parameter, []))
        throw this.#error(`no value was found that fits the parameter ${name}; check its limits, or give it a default`);
    let firstFailure: ReleaseError | undefined;
    for (let attempt = 1; ; attempt++) {
      try {
        const first = await this.#render({});
        return [first, await this.#render({}, otherZone)];
      } catch (error) {
        const message = messageOf(error);
        const used = [...this.#used];
        const named = used.filter(([name]) => this.#linesAbout(name, message) !== "");
        const guessed = used.filter(([name, { parameter }]) => this.#first[name] !== parameter.default);
        if (guessed.length === 0) throw error;
        firstFailure ??= this.#refusal(error);
        const moved = (named.length > 0 ? named : guessed).filter(([name, { parameter }]) => {
          const fromSchema = valuesNamedIn(this.#linesAbout(name, message), name, parameter);
          return advance(name, parameter, [
            ...fromSchema,
            ...(parameter.default === undefined ? [] : [parameter.default]),
          ]);
        });
        if (moved.length === 0 || attempt === maxAttempts) throw firstFailure;
      }
    }
  }

  repeats(count: number): Promise<Render[]> {
    return Promise.all(Array.from({ length: count }, () => this.#render({})));
  }

  async variants(): Promise<Render[]> {
    const each = await settled([...this.#used].map(([name, { parameter }]) => this.#variantsOf(name, parameter)));
    if (this.#used.size < 2) return each.flat();
    // A chart may look at two values together.
    const ends = [0, -1].map((at): StandIns => {
      const picked = each.flatMap((renders) => renders.at(at) ?? []);
      return Object.fromEntries(
        picked.flatMap((one) => Object.entries(one.standIns).filter(([name]) => one.changed.includes(name))),
      );
    });
    const together = await Promise.all(ends.map((standIns) => this.#render(standIns).catch(() => [])));
    return [...each, ...together].flat();
  }

  async #variantsOf(name: string, parameter: Parameter): Promise<Render[]> {
    const first = this.#first[name] ?? "";
    const stated = statedValues(parameter).filter((value) => value !== first);
    const mustAccept = async (value: ParameterValue): Promise<Render[]> => {
      try {
        return [await this.#render({ [name]: value })];
      } catch (error) {
        const problem = `the parameter ${name} allows ${JSON.stringify(value)}, but the chart does not render with it`;
        throw this.#error(`${problem}: ${reasonOf(error)}`);
      }
    };
    const isNew = (value: ParameterValue): boolean => value !== first && !stated.includes(value);
    const others = otherStandIns(name, parameter, first).filter(isNew);
    const groups = await settled([
      ...stated.map(mustAccept),
      ...probes(name, parameter).map((values) => this.#firstAccepted(name, values.filter(isNew))),
      this.#firstAccepted(name, others, parameter),
    ]);
    const renders = groups.flat();
    if (renders.length > 0 || others.length === 0) return renders;
    throw this.#error(
      `the chart renders with only one of the values that were tried for the parameter ${name}; ` +
        "give the parameter a pattern or an enum that says what the chart accepts",
    );
  }

  /** With `parameter`, it follows what the chart's schema says, and renders every value that the schema lists. */
  async #firstAccepted(name: string, values: ParameterValue[], parameter?: Parameter): Promise<Render[]> {
    const tried = new Set([this.#first[name]]);
    let queue = values;
    while (tried.size <= maxAttempts) {
      const value = queue.find((one) => !tried.has(one));
      if (value === undefined) break;
      tried.add(value);
      try {
        return [await this.#render({ [name]: value })];
      } catch (error) {
        const lines = this.#linesAbout(name, messageOf(error));
        const named = parameter ? valuesNamedIn(lines, name, parameter).filter((one) => !tried.has(one)) : [];
        if (named.length > 0 && lines.includes("must be one of"))
          return (await Promise.all(named.map((one) => this.#firstAccepted(name, [one])))).flat();
        queue = [...named, ...queue];
      }
    }
    return [];
  }

  /** The lines of Helm's message that name the parameter's place in the values, or its stand-in, with what is nested in them. */
  #linesAbout(name: string, message: string): string {
    const standIn = String(this.#first[name]);
    const marks = [...(this.#used.get(name)?.paths ?? []), ...(standIn.length > 4 ? [standIn] : [])];
    return message
      .split("\n")
      .filter((line) => marks.some((mark) => line.includes(mark)))
      .join("\n");
  }

  async #render(changes: StandIns, timeZone = usualZone): Promise<Render> {
    const standIns = { ...this.#first, ...changes };
    const values =
      this.#used.size > 0 ? fill(this.#input.values, (name) => standIns[name] ?? null) : this.#input.values;
    const text = await this.#input.render(isJsonObject(values) ? values : {}, timeZone);
    return { ...this.#read(text), standIns, changed: Object.keys(changes) };
  }

  #refusal(error: unknown): ReleaseError {
    const given = Object.entries(this.#first).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
    const advice = "if one is the cause, give its parameter a default, a pattern or an enum";
    return this.#error(reasonOf(error), `the chart was given the stand-ins ${given.join(", ")}, and others; ${advice}`);
  }

  #error(...messages: string[]): ReleaseError {
    const { component, file } = this.#input;
    const prefix = `component ${component}: `;
    return new ReleaseError(
      messages.map((text) => ({ file, message: text.startsWith(prefix) ? text : prefix + text })),
    );
  }
}

function reasonOf(error: unknown): string {
  return error instanceof ReleaseError ? error.problems.map(({ message }) => message).join("; ") : messageOf(error);
}

/** Fails with the first error in order, not in time, so that each build says the same. */
async function settled<T>(promises: Promise<T>[]): Promise<T[]> {
  return (await Promise.allSettled(promises)).map((result) => {
    if (result.status === "rejected") throw result.reason;
    return result.value;
  });
}
