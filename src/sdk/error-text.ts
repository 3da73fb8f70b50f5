// Text for whatever an author's code throws. It quotes no field but the few that hold a message or a code, because
// another library's error may carry a whole request, with its headers.
const maxErrors = 8;
const maxFields = 8;

function field(value: unknown, name: string): unknown {
  try {
    return typeof value === "object" && value !== null ? Reflect.get(value, name) : undefined;
  } catch {
    return undefined;
  }
}

/** A thrown value and its causes, outermost first. The members of an `AggregateError` count as causes. */
export function errorChain(thrown: unknown): unknown[] {
  const chain: unknown[] = [];
  const visit = (error: unknown): void => {
    if (chain.includes(error) || chain.length === maxErrors) return;
    chain.push(error);
    for (const cause of [...membersOf(error), field(error, "cause")]) if (cause) visit(cause);
  };
  visit(thrown);
  return chain;
}

function membersOf(error: unknown): unknown[] {
  const errors = field(error, "errors");
  return Array.isArray(errors) && field(error, "name") === "AggregateError" ? errors : [];
}

/** The messages of a thrown value and of its causes, each once. */
export function errorText(thrown: unknown): string {
  const chain = errorChain(thrown);
  const laterMembers = chain.flatMap((error) => membersOf(error).slice(1));
  let text = "";
  for (const error of chain) {
    const own = withoutSecrets(ownText(error));
    if (!text.includes(own)) text += `${text && (laterMembers.includes(error) ? "; " : ": ")}${own}`;
  }
  return text || "an error with no message";
}

function ownText(error: unknown): string {
  if (typeof error === "string") return error;
  if (typeof error === "function") return "a function was thrown";
  if (typeof error !== "object" || error === null) return `${String(error)} was thrown`;
  const [message = ""] = ["message", "error", "reason"].flatMap((name) => {
    // Many web APIs answer with `{ error: { message } }`.
    const value = field(field(error, name), "message") ?? field(error, name);
    return typeof value === "string" && value ? [value] : [];
  });
  if (error instanceof Error && (message || membersOf(error).length > 0)) return message;
  const codes = ["code", "status", "statusCode"].flatMap((name) => {
    const value = field(error, name);
    const isCode = typeof value === "number" || (typeof value === "string" && /^[A-Z_]+$/.test(value));
    return isCode && !message.includes(String(value)) ? [`${name} ${value}`] : [];
  });
  const text = message || (error instanceof Error ? `${error.name} with no message` : describeObject(error));
  return codes.length > 0 ? `${text} (${codes.join(", ")})` : text;
}

function describeObject(object: object): string {
  if (Array.isArray(object)) return "an array was thrown";
  const fields = Object.keys(object).slice(0, maxFields).join(", ");
  return `an object with no message was thrown${fields && `; its fields are ${fields}`}`;
}

/** `JSON.parse` quotes its input, and `fetch` quotes a URL that has a password. */
function withoutSecrets(text: string): string {
  return text
    .replace(/(?:Unexpected token '.+', \.*)?".*"\.* is not valid JSON/s, "the text is not valid JSON")
    .replaceAll(/(?<=:\/\/)[^\s/]+@/g, "***@");
}

/** Where an error was thrown, as lines that each begin with a newline. */
export function stackFrames(error: unknown): string {
  const stack = field(error, "stack");
  return (typeof stack === "string" && stack.match(/\n {4}at .*/g)?.join("")) || "";
}
