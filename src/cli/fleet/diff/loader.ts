import { parseInWorker } from "../../../release/store/worker.ts";
import type { Loader } from "../../diff/releases.ts";
import { openSource } from "../../release/source.ts";

function cached<Key, Value>(cache: Map<Key, Value>, key: Key, make: () => Value): Value {
  const value = cache.get(key) ?? make();
  cache.set(key, value);
  return value;
}

/** Pulls each source once, and parses it once for each profile. A failure is shared too. */
export function sharedLoader({ open, parse }: Loader = { open: openSource, parse: parseInWorker }): Loader {
  type Parsed = Map<string, ReturnType<Loader["parse"]>>;
  const opened = new Map<string, ReturnType<Loader["open"]>>();
  const parsed = new Map<unknown, Parsed>();
  return {
    open: (source, ...rest) => cached(opened, source, () => open(source, ...rest)),
    parse(files, options) {
      const ofFiles = cached(parsed, files, (): Parsed => new Map());
      return cached(ofFiles, JSON.stringify(options), () => parse(files, options));
    },
  };
}
