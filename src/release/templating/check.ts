// Checks the references in the objects of one profile, wherever the objects came from.
import { isKind, kinds } from "../../api/kinds.ts";
import { type KubeObject, objectKey, refOf } from "../../api/object.ts";
import type { Problem } from "../format/release.ts";
import { type Declarations, sourcesOf } from "../values/declarations.ts";
import { type Definitions, isDerived } from "../values/definitions.ts";
import { fillText, namesIn, referenceTo, type Template, templatesIn } from "../values/references.ts";
import { decodeReferences, sumGenerated } from "./generators.ts";
import { derive, describePath, isIdentity, keysWithReferences, type Path, setAt } from "./names.ts";

export type ComponentObject = { component: string; file: string; line: number; body: KubeObject };

const mapsOfStrings = new Set<unknown>(["annotations", "labels", "matchLabels", "nodeSelector"]);
/** The build reads these, and the plan depends on them. */
const directives = /^(keelson\.dev|helm\.sh|([\w-]+\.)?release\.openshift\.io)\//;

function mustBeString(body: KubeObject, path: Path): boolean {
  const parent = path.at(-2);
  if (mapsOfStrings.has(parent)) return true;
  if (typeof path.at(-1) === "number") return parent === "args" || parent === "command";
  if (path.at(-3) === "env") return path.at(-1) === "value";
  if (body.apiVersion !== "v1") return false;
  return path[0] === "data" || path[0] === "stringData" || (body.kind === "Service" && parent === "selector");
}

/** The parameters and generated values that anyone who reads the text can see. A certificate shows its names. */
function shownBy(declarations: Declarations, text: string): string[] {
  return sourcesOf(declarations, text).flatMap((name) => {
    const definition = declarations.definitions[name];
    return definition?.type === "certificate" ? sourcesOf(declarations, JSON.stringify(definition)) : [name];
  });
}

function* fieldProblems(body: KubeObject, { path, text }: Template, declarations: Declarations): Generator<string> {
  const { parameters, definitions } = declarations;
  const [top] = path;
  const isSecret = isKind(body, kinds.secret);
  for (const name of new Set(shownBy(declarations, text))) {
    if (!Object.hasOwn(parameters, name) && !Object.hasOwn(definitions, name))
      yield `${referenceTo(name)} is not a parameter; the platform file declares ${Object.keys(parameters).join(", ")}`;
    else if (parameters[name]?.secret && !(isSecret && (top === "data" || top === "stringData")))
      yield `the secret parameter ${name} may be used only in a Secret's data; put it in a Secret, and refer to that`;
  }
  const names = sourcesOf(declarations, text).join(", ");
  if (isIdentity(path)) yield `${names} cannot be a part of what identifies an object; use a profile`;
  if (top === "metadata" && path[1] === "annotations" && directives.test(String(path[2])))
    yield `${names} cannot be used in an annotation that says how to apply the object; use a profile`;
  const raw = namesIn(text).find(
    (name) =>
      definitions[name]?.type !== "base64" &&
      sourcesOf(declarations, referenceTo(name)).some((source) => Object.hasOwn(parameters, source)),
  );
  if (raw && isSecret && top === "data") yield `${names} is not in base64, which data needs; use stringData`;
  if (raw && isKind(body, kinds.configMap) && top === "binaryData")
    yield `${names} is not in base64, which binaryData needs; use data`;
}

/** Writes the `$` of anything that only looks like a reference as a reference, since a filled-in value is not searched. */
function keepLiteral(text: string, definitions: Definitions): string {
  return fillText(text, (name) =>
    Object.hasOwn(definitions, name)
      ? referenceTo(name)
      : derive(definitions, "text", "$") + referenceTo(name).slice(1),
  );
}

/** It may change the objects and add definitions, so that each field gets the type and the text that its author meant. */
export function checkReferences(objects: ComponentObject[], declarations: Declarations): Problem[] {
  const { parameters, definitions } = declarations;
  const hasParameters = Object.keys(parameters).length > 0;
  if (!hasParameters && Object.keys(definitions).length === 0) return [];
  if (hasParameters) for (const { body } of objects) decodeReferences(body, definitions);
  // Most objects have no reference, and this is much faster than walking them.
  const referring = objects.filter(({ body }) => JSON.stringify(body).includes("${keelson."));
  if (!hasParameters) {
    for (const [name, definition] of Object.entries(definitions))
      if (isDerived(definition)) definitions[name] = { ...definition, of: keepLiteral(definition.of, definitions) };
    for (const { body } of referring)
      for (const { path, text } of templatesIn(body)) setAt(body, path, keepLiteral(text, definitions));
    return [];
  }
  const problems: Problem[] = [];
  for (const { component, file, line, body } of referring) {
    const report = (path: Path, problem: string): void => {
      const message = `component ${component}: ${objectKey(refOf(body))}: ${describePath(path)}: ${problem}`;
      problems.push({ file, line, message });
    };
    for (const path of keysWithReferences(body)) report(path, "a parameter cannot be used in a key; use a profile");
    for (const template of templatesIn(body)) {
      const { path, text } = template;
      for (const problem of fieldProblems(body, template, declarations)) report(path, problem);
      const [name = ""] = namesIn(text);
      const whole = text === referenceTo(name) && Object.hasOwn(parameters, name) ? parameters[name] : undefined;
      if (whole && whole.type !== "string" && mustBeString(body, path))
        setAt(body, path, derive(definitions, "text", text));
    }
  }
  sumGenerated(
    objects.map(({ body }) => body),
    declarations,
  );
  return problems;
}
