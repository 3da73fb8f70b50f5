// Strings and numbers. zod works out their limits, and this file corrects what Go would read differently.
import * as z from "zod";
import { only, type Props, propsSchema, refuse, withLimits } from "./props.ts";

const checkSchema = z.object({
  check: z.string().optional(),
  format: z.string().optional(),
  pattern: z.instanceof(RegExp).optional(),
  protocol: z.instanceof(RegExp).optional(),
  hostname: z.instanceof(RegExp).optional(),
});

type Check = z.infer<typeof checkSchema>;

/** A format such as `z.email()` is its own first check. */
export function checksOf({ _zod: { def } }: z.core.$ZodType): Check[] {
  return [def, ...(def.checks ?? []).map((check) => check._zod.def)].map((item) => checkSchema.parse(item));
}

const translatedChecks = /^(greater_than|less_than|multiple_of|number_format|(min|max)_length|length_equals)$/;

/** Whether a check runs code that no keyword of a CRD stands for. */
export function isRefinement(item: Check): boolean {
  const { check, format = "", pattern } = item;
  if (check === undefined || ["describe", "meta", "overwrite"].includes(check)) return false;
  if (check !== "string_format") return !translatedChecks.test(check);
  if (format === "url") return urlPatterns(item) === undefined;
  return !pattern || ["credit_card", "iban"].includes(format);
}

/** The patterns for a URL's `protocol` and for the `hostname` of `z.httpUrl()`, or `undefined` if it has other limits. */
function urlPatterns({ protocol, hostname }: Check): string[] | undefined {
  const schemes = protocol && /^\^((?:[a-z\d?|():-]|\\[+.])+)\$$/.exec(protocol.source)?.[1];
  if ((protocol && !schemes) || (hostname && hostname.source !== z.regexes.domain.source)) return undefined;
  const hosts = hostname ? [withoutLookahead(hostname.source).slice(1, -1), "[^:/?#]{1,253}"] : [];
  return [
    ...(schemes ? [`(?i)^(${schemes}):`] : []),
    ...hosts.map((host) => `^[^:]+://([^/?#]*@)?${host}(:[0-9]*)?([/?#]|$)`),
  ];
}

/** zod limits the length of a host name with a lookahead. */
const withoutLookahead = (source: string): string => source.replace(/\(\?=.*?\)/, "");

/** `meta` overrides the result, so what it replaces need not be valid. */
export function scalarProps(schema: z.core.$ZodType, meta: Props, path: string): Props {
  const checks = checksOf(schema);
  const { type } = schema._zod.def;
  // Most fields have no limits, and Keelson makes its own CRDs at every start.
  if (type !== "template_literal" && checks.every(({ check }) => !check)) return { type };
  const options = { target: "openapi-3.0", io: "input", metadata: z.registry<z.GlobalMeta>() } as const;
  const props = only(propsSchema.parse(z.toJSONSchema(schema, options)), (key) => key !== "contentEncoding");
  if (props.type !== "string") return numberProps(props, path);

  const convert = (source: string): string => {
    const check = checks.find(({ pattern }) => pattern?.source === source);
    if (check?.format !== "hostname") return goPattern(source, check?.pattern?.flags ?? "", path);
    // Kubernetes' format of this name refuses some valid names.
    Object.assign(props, { format: undefined, maxLength: Math.min(Number(props["maxLength"] ?? 253), 253) });
    return goPattern(withoutLookahead(source), "", path);
  };
  if (props.pattern && !meta.pattern) props.pattern = convert(props.pattern);
  props.allOf &&= props.allOf.map(({ pattern = "" }) => ({ pattern: convert(pattern) }));
  const urls = checks.filter(({ format }) => format === "url");
  // zod emits only the last format, and no pattern stands for this one.
  if (urls.length > 0) props.format = "uri";
  return withLimits(
    props,
    urls.flatMap((url) => urlPatterns(url) ?? []).map((pattern) => ({ pattern })),
  );
}

/** The API server converts a limit to an int64 before it compares a whole number with it. */
function numberProps(props: Props, path: string): Props {
  if ([props, ...(props.allOf ?? [])].some(({ multipleOf = 1 }) => !Number.isInteger(multipleOf)))
    refuse(path, "is a multiple of a fraction, which the API server gets wrong", "Use z.int() in a smaller unit");
  const excluded: Props[] = [];
  for (const [bound, exclusive, round] of [
    ["minimum", "exclusiveMinimum", Math.ceil],
    ["maximum", "exclusiveMaximum", Math.floor],
  ] as const) {
    const value = props[bound] ?? 0;
    if (Math.abs(value) >= 2 ** 63) Object.assign(props, { [bound]: undefined, [exclusive]: undefined });
    else if (Number.isInteger(value)) continue;
    else if (props.type === "integer") Object.assign(props, { [bound]: round(value), [exclusive]: undefined });
    else {
      // To the server, 0 is at least 0.5 and is not below it. An `enum` is compared exactly.
      const whole = Math.trunc(value);
      if (round(value) !== whole) excluded.push({ minimum: whole, maximum: whole });
      if (props[exclusive]) excluded.push({ enum: [value] });
      props[exclusive] = undefined;
    }
  }
  return withLimits(
    props,
    excluded.map((not) => ({ not })),
  );
}

const escapes = /\\(?:u\{[\da-fA-F]+\}|u[\da-fA-F]{4}|x[\da-fA-F]{2}|[pP]\{[^}]*\}|[^])/g;
const sharedEscape = /^\\(?:[dDwWsSbBfnrtv0]|x..|[ -/:-@[-`{-~])$/;

/** The same regular expression in the syntax of RE2. */
function goPattern(source: string, flags: string, path: string): string {
  const unsupported = (what: string): never =>
    refuse(
      path,
      `has the pattern /${source}/${flags}, and the API server's RE2 does not support ${what}`,
      'Use .regex() without it, or give the RE2 form in .meta({ pattern: "..." })',
    );
  const flag = /[vy]/.exec(flags);
  if (flag) unsupported(`the flag ${flag[0]}`);
  const converted = source.replaceAll(escapes, (escape) => {
    if (/^\\u(?![dD][89a-fA-F]..$)./.test(escape)) return `\\x{${escape.replaceAll(/[\\u{}]/g, "")}}`;
    const isCategory = flags.includes("u") && /^\\[pP]\{[A-Z][a-z]?\}$/.test(escape);
    return isCategory || sharedEscape.test(escape) ? escape : unsupported(escape);
  });

  // With escapes and classes out of the way, every bracket that is left is syntax.
  const syntax = source
    .replaceAll(escapes, (escape) => (/^\\[bdDwWsS]$/.test(escape) ? escape : "_"))
    .replaceAll(/\[[^\]]*\]/g, (set) => (isSharedClass(set) ? "_" : unsupported(set)));
  const lookaround = /\(\?<?[=!]/.exec(syntax);
  if (lookaround) unsupported(`the lookaround ${lookaround[0]}`);
  if (repetitions(syntax) > 1000) unsupported("more than 1000 repetitions (limit the length with .max())");
  const modes = flags.replaceAll(/[^ims]/g, "");
  // Kubernetes 1.29 cannot read the name of a group.
  const unnamed = converted.replaceAll(
    /(\\.|\[(?:\\.|[^\]\\])*\])|\(\?<[^>]+>/g,
    (_, literal?: string) => literal ?? "(",
  );
  return modes ? `(?${modes})${unnamed}` : unnamed;
}

/** RE2 has no `[]`, `[^]` or `[\b]`, no range that ends in `\d`, and reads `[:alpha:]` as a name. */
function isSharedClass(set: string): boolean {
  const members: string[] =
    set
      .replace(/^\[\^?/, "")
      .slice(0, -1)
      .match(/\\.|.-\\?.|./g) ?? [];
  return members.length > 0 && !/.\[:\w+:/.test(set) && !members.some((member) => /^\\b$|-\\/i.test(member));
}

/** The largest product of nested counts, such as 6 for `(a{2}){1,3}`. */
function repetitions(syntax: string): number {
  const outer: number[] = [];
  let largest = 1;
  for (const [, token, min, max] of syntax.matchAll(/([^])(?:\{(\d+),?(\d*)\})?/g)) {
    const count = Number(max || min || 1);
    if (token === "(") outer.push(largest);
    if (token === ")") largest = Math.max(outer.pop() ?? 1, largest * count);
    else largest = token === "(" ? 1 : Math.max(largest, count);
  }
  return largest;
}
