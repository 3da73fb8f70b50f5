import { directLoader, type Loader } from "../../diff/loader.ts";

function cached<Key, Value>(cache: Map<Key, Value>, key: Key, make: () => Value): Value {
  const value = cache.get(key) ?? make();
  cache.set(key, value);
  return value;
}

/** Pulls each source once, and parses it once for each profile. A failure is shared too. */
export function sharedLoader(given: Partial<Loader> = {}): Loader {
  const { open, openFile, filesOf, parse } = { ...directLoader, ...given };
  type Parsed = Map<string, ReturnType<Loader["parse"]>>;
  const opened = new Map<string, ReturnType<Loader["open"]>>();
  const openedFiles = new Map<string, ReturnType<Loader["openFile"]>>();
  const read = new Map<string, ReturnType<Loader["filesOf"]>>();
  const parsed = new Map<unknown, Parsed>();
  return {
    open: (source, ...rest) => cached(opened, source, () => open(source, ...rest)),
    openFile: (path) => cached(openedFiles, path, () => openFile(path)),
    filesOf: (file, ...rest) => cached(read, JSON.stringify([file.digest, ...rest]), () => filesOf(file, ...rest)),
    parse(files, options) {
      const ofFiles = cached(parsed, files, (): Parsed => new Map());
      return cached(ofFiles, JSON.stringify(options), () => parse(files, options));
    },
  };
}
