import * as z from "zod";
import { nextPage } from "../../api/http.ts";
import { parseDocument } from "../../api/validation.ts";
import type { Send } from "./session.ts";
import { statusError } from "./status-error.ts";

const pageSchema = z.object({ tags: z.array(z.string()).nullish() });
const maxPages = 10_000;

/** Every page is read, since not all registries sort their tags. A repository that does not exist has none. */
export async function listTags(send: Send): Promise<string[]> {
  const pages: string[][] = [];
  let next: string | URL | undefined = "tags/list?n=1000";
  while (next) {
    if (pages.length === maxPages) throw new Error(`the list of tags has more than ${maxPages} pages`);
    const response = await send(next, { maxBytes: 64 * 2 ** 20 });
    if (response.status === 404 && pages.length === 0) {
      response.discard();
      return [];
    }
    if (response.status !== 200) throw await statusError(response, "list the tags");
    pages.push(parseDocument(pageSchema, await response.bytes(), "the list of tags").tags ?? []);
    next = nextPage(response.headers.link, response.url);
  }
  return pages.flat();
}
