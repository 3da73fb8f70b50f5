import * as z from "zod";
import { truncate } from "../../api/text.ts";
import { parseDocument } from "../../api/validation.ts";
import type { HttpResponse } from "../http/request.ts";
import { canonicalRegistry } from "./reference.ts";

const errorsSchema = z.object({
  errors: z.array(z.object({ code: z.string().nullish(), message: z.string().nullish() })),
});

export class StatusError extends Error {
  readonly status: number;

  constructor(message: string, status: number) {
    super(message);
    this.status = status;
  }
}

/** Reads the body. Empty unless that is a registry's list of errors. */
export function errorsIn(response: HttpResponse): Promise<z.infer<typeof errorsSchema>["errors"]> {
  return response
    .bytes()
    .then((bytes) => parseDocument(errorsSchema, bytes, "").errors)
    .catch(() => []);
}

/** Names the host that answered, which after a redirect is not the registry, and quotes its explanation. */
export async function statusError(response: HttpResponse, task: string): Promise<Error> {
  const detail = (await errorsIn(response)).map(({ code, message }) => message || code).find(Boolean);
  const summary = `${canonicalRegistry(response.url.host)} answered ${response.status} when asked to ${task}`;
  return new StatusError(detail ? `${summary}: ${truncate(detail, 200)}` : summary, response.status);
}
