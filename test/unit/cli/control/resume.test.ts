import { expect, test } from "vitest";
import { endingOf } from "../../../../src/cli/control/resume.ts";

const [shop, db, all] = ["shop", "db", undefined].map((component) => ({ component, reason: "r" }));
const expired = { reason: "r", until: "1970-01-01T00:00:01Z" };
const ending = (spec, choice = {}) => endingOf(spec, choice, 2000);

test.each([{ reason: "r" }, expired])("with no argument, a pause is ended and no suspension: %o", (pause) => {
  expect(ending({ pause, suspensions: [all] })).toEqual({ endsPause: true, ended: [], remaining: [all] });
});

test.each([
  [[shop, { ...db, ...expired }], {}, [shop], []],
  [[shop, all], {}, [all], [shop]],
  [[shop, db], { component: "db" }, [db], [shop]],
  [[shop], { component: "db" }, [], [shop]],
  [[shop, all], { suspensions: true }, [shop, all], []],
])("of %j, %j ends %j", (suspensions, choice, ended, remaining) => {
  expect(ending({ suspensions }, choice)).toEqual({ endsPause: false, ended, remaining });
});

test("it does not guess, and does not pretend to resume a part of everything", () => {
  expect(() => ending({ suspensions: [shop, db] })).toThrow("shop, db are suspended: name one");
  expect(() => ending({ suspensions: [all] }, { component: "db" })).toThrow("db cannot be resumed alone");
});
