import { messageOf } from "../../api/text.ts";
import { ReleaseError, type Problem } from "../format/release.ts";
import type { FieldPath, Platform } from "./file.ts";

/** Runs `work`. An error that does not say where it is becomes a problem of the field. */
export async function atField<T>(platform: Platform, field: FieldPath, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw error instanceof ReleaseError ? error : new ReleaseError([platform.problemAt(field, messageOf(error))]);
  }
}

/** Line 0 stands for an object of rendered output, whose lines are in no file. */
export function inComponent(component: string, { line, message, ...problem }: Problem): Problem {
  const isNamed = message.startsWith(`component ${component}:`);
  return { ...problem, ...(line && { line }), message: isNamed ? message : `component ${component}: ${message}` };
}

/** Several profiles often have the same problem. */
export function distinct(problems: Problem[]): Problem[] {
  return [...new Map(problems.map((one) => [`${one.file}:${one.line} ${one.message}`, one])).values()];
}

export function throwIfAny(problems: Problem[]): void {
  if (problems.length > 0) throw new ReleaseError(distinct(problems));
}

/** As `Promise.all`, but it waits for all, and reports the problems of all. */
export async function allOrProblems<T>(work: Promise<T>[]): Promise<T[]> {
  const results = await Promise.allSettled(work);
  throwIfAny(
    results.flatMap((result) => {
      if (result.status === "fulfilled") return [];
      if (result.reason instanceof ReleaseError) return result.reason.problems;
      throw result.reason;
    }),
  );
  return Promise.all(work);
}
