// Finds the time of the build in a chart's output. Two renders a moment apart may show the same one.
import { isKind, kinds } from "../../api/kinds.ts";
import type { Place } from "./differences.ts";
import { scalarsIn } from "./names.ts";
import type { RenderedObject } from "./output.ts";

/**
 * The fields that hold a time between `from` and `to`, in seconds since 1970 or in UTC, or that are just its date.
 * Local times need no search, since two of the renders are in different time zones. Text in `given` does not count.
 */
export function fieldsWithTime(objects: RenderedObject[], from: number, to: number, given: string): Place[] {
  const times = new Set<string>();
  const dates = new Set<string>();
  for (let second = Math.floor(from / 1000); second <= to / 1000; second++) {
    const [year, month, day, hour, minute] = new Date(second * 1000).toISOString().split(/\D/);
    times.add(`(?<!\\d)${second}`).add([year, month, day, hour, minute].join("\\D?"));
    dates.add([year, month, day].join("\\D?"));
  }
  const anywhere = new RegExp([...times, ...dates].join("|"));
  const inField = new RegExp([...times, ...Array.from(dates, (date) => `^${date}$`)].join("|"));
  const isTime = (text: string): boolean => {
    const found = inField.exec(text)?.[0];
    return found !== undefined && !given.includes(found);
  };
  return objects.flatMap((object) => {
    const isSecret = isKind(object.body, kinds.secret);
    if (!isSecret && !anywhere.test(object.text)) return [];
    return [...scalarsIn(object.body)]
      .filter(({ path, text }) =>
        isTime(isSecret && path[0] === "data" ? Buffer.from(text, "base64").toString() : text),
      )
      .map(({ path }) => ({ object, path }));
  });
}
