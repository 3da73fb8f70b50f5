import { createHash, randomBytes, randomInt, randomUUID } from "node:crypto";
import { describe, expect, test } from "vitest";
import { toYaml } from "../../../../src/yaml/parse.ts";
import { analyse, base64, refusal } from "../../../support/templating.ts";

const [digits, lower] = ["0123456789", "abcdefghijklmnopqrstuvwxyz"];
const upper = lower.toUpperCase();
const alphanumeric = digits + upper + lower;
const ascii = Array.from({ length: 95 }, (_, at) => String.fromCharCode(32 + at)).join("");
const random = (length, alphabet = alphanumeric) =>
  Array.from({ length }, () => alphabet[randomInt(alphabet.length)]).join("");
const sha256 = (text) => createHash("sha256").update(text).digest("hex");

const object = (kind, rest, name = "web") =>
  `---\n# Source: web/templates/${name}-${kind}.yaml\n${toYaml({ apiVersion: "v1", kind, metadata: { name }, ...rest })}`;
const configMap = (data, name?) => object("ConfigMap", { data }, name);
const secret = (data, name?) =>
  object("Secret", { data: Object.fromEntries(Object.entries(data).map(([key, text]) => [key, base64(text)])) }, name);
const workload = (annotations, secretName = "web") =>
  object("Pod", { spec: { template: { metadata: { annotations } }, volumes: [{ secretName }, { configMap: "web" }] } });
/** As a chart prints it, with no care for quotes. */
const printed = (text) => `apiVersion: v1\nkind: Thing\nmetadata: { name: web }\nspec:\n  field: ${text}\n`;
const text = { type: "string" };

describe("parameters", () => {
  test("a copy is found whole, inside text, next to another, and in nested base64", async () => {
    const chart = ({ a, b }) =>
      configMap({ a, url: `https://${a}${b}/${a}` }) + secret({ file: `auth: Basic ${base64(`me:${b}`)}\n` });
    const { filled } = await analyse(chart, { a: text, b: { ...text, default: "" } });
    const [{ data }, encoded] = filled({ a: "yes", b: "p: w" });
    expect(data).toEqual({ a: "yes", url: "https://yesp: w/yes" });
    expect(encoded.data).toEqual({ file: base64(`auth: Basic ${base64("me:p: w")}\n`) });
  });

  test.each([
    [{ type: "integer", minimum: 1, maximum: 2 }, 2],
    [{ type: "integer", minimum: 40_000 }, 40_010],
    [{ type: "number", minimum: 0, maximum: 1 }, 0.1],
    [{ type: "boolean" }, true],
    [{ type: "string", enum: ["1", "12", "x"] }, "12"],
    [{ type: "string", pattern: "^[A-C]{2}-\\d+$" }, "AB-1"],
    [{ type: "string", maxLength: 1 }, "t"],
  ])("a %j is told from equal text around it, and keeps its type unless the chart quotes it", async (parameter, x) => {
    const spec = (value) => ({ whole: value, quoted: String(value), inside: `1 true ${value}1 12`, same: 1 });
    const { filled } = await analyse((values) => object("Thing", { spec: spec(values.x) }), { x: parameter });
    expect(filled({ x })[0].spec).toEqual(spec(x));
  });

  test.each(["yes", "", "1.10"])("the default %j stays a string where the chart prints it unquoted", async (x) => {
    const { filled } = await analyse((values) => printed(values.x), { x: { ...text, default: x } });
    expect(filled({ x })[0].spec).toEqual({ field: x });
  });

  test("a string in the chart's own double quotes is a copy", async () => {
    const { objects } = await analyse(({ x }) => printed(`"${x}"`), { x: text });
    expect(objects[0].spec).toEqual({ field: "${keelson.x}" });
  });

  test("a large number that Helm prints with an exponent is a copy", async () => {
    const chart = ({ x }) => configMap({ flag: `--size=${x === 2e6 ? "2e+06" : x}` });
    const { filled } = await analyse(chart, { x: { type: "integer", default: 2e6 } });
    expect(filled({ x: 2e6 })[0].data).toEqual({ flag: "--size=2000000" });
  });

  test.each(['a"b\\c', "no", "a: b # c", "plain", ""])("%j is quoted in a file wherever the chart would", async (x) => {
    const files = (value) => ({ json: JSON.stringify({ value }), yaml: toYaml({ value, other: 1 }) });
    const { filled } = await analyse((values) => configMap(files(values.x)), { x: { ...text, default: "" } });
    expect(filled({ x })[0].data).toEqual(files(x));
  });

  test.each([
    ["upper", text, (x) => x.toUpperCase()],
    ["lower", text, (x) => x.toLowerCase()],
    ["trunc 63", text, (x) => x.slice(0, 63)],
    ["replace", text, (x) => x.replaceAll(".", "-")],
    ["urlquery", text, encodeURIComponent],
    ["sha256sum", text, sha256],
    ["default", { ...text, default: "" }, (x) => x || "none"],
    ["add", { type: "integer" }, (x) => x + 1],
    ["mul", { type: "integer", minimum: 1 }, (x) => x * 10],
    ["min", { type: "integer", maximum: 90_000 }, (x) => Math.min(x, 80_000)],
    ["ternary", { type: "boolean" }, (x) => (x ? "a" : "b")],
    ["eq", { ...text, enum: ["a", "b", "c"] }, (x) => (x === "c" ? "d" : x)],
  ])("%s is refused, by parameter, object and field", async (_, x, change) => {
    const message = await refusal((values) => configMap({ "a.b": change(values.x), y: values.y }), { y: text, x });
    expect(message).toContain(
      'component web: ConfigMap shop/web (web/templates/web-ConfigMap.yaml): data["a.b"]: the chart does more than copy the parameter x:',
    );
    expect(message).toContain("Use a profile");
  });

  test("a parameter that is narrowed to what the chart only copies is accepted", async () => {
    const x = { ...text, maxLength: 63, pattern: "^[a-z.]+$" };
    const { objects } = await analyse((values) => configMap({ a: values.x.toLowerCase().slice(0, 63) }), { x });
    expect(objects[0].data).toEqual({ a: "${keelson.x}" });
  });

  test.each([
    ["an object", ({ x }) => configMap({}) + (x > 1 ? secret({}) : ""), /Secret shop\/web .*x=1, the object is added/],
    ["a field", ({ x }) => configMap(x > 1 ? { a: "" } : {}), /data\.a: .*x=1, the field is added/],
    ["a key", ({ x }) => configMap({ [`k${x}`]: "" }), /data\.k7: the chart does more than copy the parameter x/],
    ["a name", ({ x }) => configMap({}, `web-${x}`), /metadata\.name: the chart does more than copy the parameter x/],
  ])("a parameter cannot decide %s", async (_, chart, message) => {
    expect(await refusal(chart, { x: { type: "integer", default: 2 } })).toMatch(message);
  });

  test("a condition on two parameters is refused", async () => {
    const parameters = { a: { type: "boolean" }, b: { type: "boolean" } };
    expect(await refusal(({ a, b }) => configMap(a && b ? { c: "" } : {}), parameters)).toContain("a=true and b=true");
  });

  test("a string that the chart always turns into a number is refused", async () => {
    const message = await refusal(({ x }) => printed(x), { x: { ...text, enum: ["1", "2"] } });
    expect(message).toContain("spec.field: the chart makes a number or a boolean of the string parameter x");
  });

  test("an unknown name and a reference in a key are refused before any render", async () => {
    const values = { a: ["${keelson.typo}"], "${keelson.x}": 1 };
    const message = await refusal(() => expect.unreachable(), { x: text }, { values });
    expect(message).toContain("values.a[0]: ${keelson.typo} is not a parameter");
    expect(message).toContain('values["${keelson.x}"]: a parameter cannot be used in a key');
  });

  test("with no parameters, a reference in the values is text, and two renders are enough", async () => {
    let renders = 0;
    const { objects } = await analyse(
      (values) => (renders++, configMap(values)),
      {},
      { values: { a: "${keelson.x}" } },
    );
    expect([objects[0].data, renders]).toEqual([{ a: "${keelson.x}" }, 2]);
  });
});

describe("stand-ins", () => {
  const accepting = (isValid, message) => (values) => {
    if (!isValid(values.x)) throw new Error(message);
    return configMap({ x: `=${values.x}` });
  };

  test.each([
    [text, (x) => /^z-\d{3}$/.test(x), "- x: Does not match pattern '^z-\\d{3}$'"],
    [text, (x) => ["A", "B"].includes(x), '- x: x must be one of the following: "A", "B"'],
    [text, (x) => x.length === 32, "- x: String length must be greater than or equal to 32"],
    [{ type: "integer" }, (x) => x >= 50_000, "- x: Must be greater than or equal to 50000"],
    [text, (x) => /^[\d.]+\/\d+$/.test(x), "give a range of addresses"],
  ])("a %j is found that the chart accepts (%#)", async (x, isValid, message) => {
    const { objects } = await analyse(accepting(isValid, message), { x });
    expect(objects[0].data).toEqual({ x: "=${keelson.x}" });
  });

  test("a chart that accepts none fails with its own message", async () => {
    expect(
      await refusal(
        accepting(() => false, "never"),
        { x: text },
      ),
    ).toMatch(/never\n.*stand-ins x=/);
  });

  test("a chart that accepts only the default is refused", async () => {
    const message = await refusal(
      accepting((x) => x === "a", "no"),
      { x: { ...text, default: "a" } },
    );
    expect(message).toContain("only one of the values that were tried for the parameter x");
  });

  test("a bound that the chart refuses is named", async () => {
    const message = await refusal(
      accepting((x) => x > 0, "too few"),
      { x: { type: "integer", minimum: 0 } },
    );
    expect(message).toContain("the parameter x allows 0, but the chart does not render with it: too few");
  });
});

describe("generated values", () => {
  test.each([
    [4, digits],
    [1, lower],
    [5, upper + lower],
    [5, alphanumeric],
    [32, alphanumeric],
    [8, digits + lower],
    [12, ascii],
    [32, `${digits}abcdef`],
  ])("%i characters of %s get that length and alphabet", async (length, alphabet) => {
    const chart = () => secret({ a: `id:${random(length, alphabet)};` });
    const { ofType, filled } = await analyse(chart, {}, { hasShortRandomText: true });
    const [[name, definition]] = ofType("random");
    expect(definition).toEqual({ type: "random", length, alphabet });
    expect(filled({}, { [name]: "X" })[0].data).toEqual({ a: base64("id:X;") });
  });

  test.each([
    [randomUUID, { shape: "uuid", length: 36 }, "X"],
    [() => randomBytes(24).toString("base64"), { shape: "base64-bytes", length: 32 }, "X"],
    [() => randomBytes(16).toString("base64"), { shape: "base64-bytes", length: 24, padding: 2 }, "X"],
  ])("UUIDs and random bytes keep their form (%#)", async (make, expected, value) => {
    const { ofType, filled } = await analyse(() => secret({ a: make() }));
    const [[name, definition]] = ofType("random");
    expect(definition).toMatchObject(expected);
    expect(filled({}, { [name]: "X" })[0].data).toEqual({ a: base64(value) });
  });

  test("random texts with nothing between them keep their own alphabets", async () => {
    const { ofType } = await analyse(() => secret({ a: random(1, upper) + random(9) + random(2, digits) }));
    expect(ofType("random").map(([, { length, alphabet }]) => [length, alphabet])).toEqual([
      [1, upper],
      [9, alphanumeric],
      [2, digits],
    ]);
  });

  const repeating = (one, two, host) =>
    configMap({ url: `db://me:${one}@${host}`, joined: `${two}${one}${host}` }, "a") +
    secret({ one, two, nested: `{"auth":"${base64(`me:${one}`)}"}` });

  test("a value is the same wherever the chart repeated it, and is named after its Secret", async () => {
    const chart = ({ host }) => repeating(random(10), random(10), host);
    const { ofType, filled, objects, definitions } = await analyse(chart, { host: text });
    const [one, two] = ofType("random")
      .map(([name]) => name)
      .toSorted();
    expect([one, two]).toEqual([expect.stringMatching(/^secret\.shop\.web\.one\./), expect.stringContaining(".two.")]);
    const expected = await analyse(() => repeating("ONE", "TWO", "db"));
    expect(filled({ host: "db" }, { [one]: "ONE", [two]: "TWO" }).map(({ data }) => data)).toEqual(
      expected.objects.map(({ data }) => data),
    );
    expect(await analyse(chart, { host: text }, { component: "other" })).toMatchObject({ objects, definitions });
  });

  test("values in one file keep their names when another is added before them", async () => {
    const names = async (...settings) => {
      const { ofType } = await analyse(() =>
        secret({ file: settings.map((one) => `${one} = ${random(one.length)}\n`).join("") }),
      );
      return ofType("random");
    };
    expect(await names("new_setting", "password", "cookie_key")).toEqual(
      expect.arrayContaining(await names("password", "cookie_key")),
    );
  });

  test.each([
    ["a salted hash", () => `me:$2a$10$${random(53, `${alphanumeric}./`)}`],
    ["a hash of the password", sha256],
    ["the password in upper case", (password) => password.toUpperCase()],
    ["a cut of the password's base64", (password) => base64(password).slice(0, 10)],
    ["a random number", () => `${randomInt(60)} 3 * * *`],
    ["text of a random length", () => random(randomInt(5, 20))],
    ["a choice", () => ["red", "big"][randomInt(2)] + random(1, "ab")],
  ])("%s is refused, and no value is shown", async (_, change) => {
    const passwords: string[] = [];
    const message = await refusal(() => {
      const password = random(16);
      passwords.push(password);
      return secret({ password, wrong: change(password) });
    });
    expect(message).toMatch(/Secret shop\/web .*: data\.wrong: differs between two renders.*set the chart's value/);
    expect(passwords.filter((password) => message.includes(password))).toEqual([]);
  });

  test.each([
    ["name", () => configMap({}, `job-${random(8, digits)}`), "a ConfigMap: metadata.name"],
    ["key", () => configMap({ [`k${random(8, digits)}`]: "" }), "ConfigMap shop/web: data"],
  ])("a random %s is refused, and not shown", async (_, chart, place) => {
    const message = await refusal(() => chart().replace(/# Source.*/, ""));
    expect(message).toContain(`${place}: is not the same in two renders`);
    expect(message).not.toMatch(/\d{8}/);
  });

  test("a random name of a hook that is left out does not matter", async () => {
    const metadata = () => ({ name: random(8), annotations: { "helm.sh/hook": "test" } });
    expect((await analyse(() => object("Pod", { metadata: metadata() }))).definitions).toEqual({});
  });

  test.each([
    ["seconds", () => configMap({ at: `t=${Math.floor(Date.now() / 1000)}` })],
    ["a time in a Secret", () => secret({ at: new Date().toISOString().slice(0, 16) })],
    ["a date", () => configMap({ at: new Date().toISOString().slice(0, 10) })],
    [
      "a local weekday",
      (_, timeZone) => configMap({ at: new Date().toLocaleString("en", { timeZone, weekday: "short" }) }),
    ],
  ])("%s that two renders show alike is refused", async (_, chart) => {
    expect(await refusal(chart)).toMatch(/data\.at: .*time/);
  });
});

describe("checksums", () => {
  const chart =
    ({ setting = "a", user = "me", version = "1" }) =>
    (values) => {
      const config = configMap({ setting, host: values.host });
      // As in Grafana's chart, the sum is of another password than the Secret's.
      const sums = {
        "checksum/config": sha256(config),
        "checksum/secret": sha256(user + random(16)),
        fixed: sha256(""),
      };
      const own = object("Secret", {
        metadata: { name: "web", labels: { version } },
        stringData: { user, password: random(16) },
      });
      return config + own + secret({ other: random(16) }, "other") + workload({ ...sums, size: String(values.size) });
    };
  const sums = async (options, host = text) => {
    const { ofType } = await analyse(chart(options), { host, size: { type: "integer" } });
    return ofType("checksum").map(([name, definition]) => ({ name, ...definition }));
  };

  test("each depends on what it sums, and on nothing else", async () => {
    expect(await sums({})).toMatchObject([
      { of: ["host"], objects: ["ConfigMap shop/web"] },
      { of: [expect.stringMatching(/^secret\.shop\.web\.password\./)], objects: ["Secret shop/web"] },
    ]);
  });

  test("the base changes when, and only when, the release's part of the sum does", async () => {
    const before = await sums({});
    const changes = async (...args: Parameters<typeof sums>) =>
      (await sums(...args)).map(({ base }, at) => base !== before[at].base);
    expect(await sums({ version: "2" }, { ...text, default: "new" })).toEqual(before);
    expect(await changes({ setting: "b" })).toEqual([true, false]);
    expect(await changes({ user: "you" })).toEqual([false, true]);
  });

  test("a sum of something random, whose name does not say what, covers all that the workload uses", async () => {
    const { ofType } = await analyse(
      () => configMap({}) + secret({ a: random(9) }) + workload({ all: sha256(random(9)) }),
    );
    expect(ofType("checksum")[0][1].objects).toEqual(["ConfigMap shop/web", "Secret shop/web"]);
  });

  test("a sum of something random that is in no object is refused", async () => {
    expect(await refusal(() => workload({ checksum: sha256(random(9)) }))).toContain("annotations.checksum: differs");
  });
});

test.each([
  ["trimSuffix", (x) => x.replace(/\/$/, "")],
  ["trimPrefix", (x) => x.replace(/^https:\/\//, "")],
  ["a split at a colon", (x) => x.split(":")[0]],
  ["a split at commas", (x) => x.split(",").join(" ")],
  ["an escape for SQL", (x) => x.replaceAll("'", "''")],
  ["an escape of variables", (x) => x.replaceAll("$", "\\$")],
])("%s is more than a copy, unless a pattern rules it out", async (_name, change) => {
  const chart = ({ x }) => configMap({ a: change(x) });
  expect(await refusal(chart, { x: text })).toContain("does more than copy the parameter x");
  const { filled } = await analyse(chart, { x: { ...text, pattern: "^[a-z.]+$" } });
  expect(filled({ x: "one.example" })[0].data.a).toBe("one.example");
});
