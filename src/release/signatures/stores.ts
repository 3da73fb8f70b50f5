import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import { codeOf } from "../../api/text.ts";
import { RateLimits } from "../http/rate-limits.ts";
import { httpRequest, type NetworkOptions } from "../http/request.ts";
import { retryTransient } from "../http/retry.ts";
import { maxSignatureBytes } from "./packets.ts";

type Store = { url: string; ca?: string; allowFile?: boolean };
type StoreOptions = NetworkOptions & { rateLimits?: RateLimits };

/** Reads `<store>/sha256=<hex>/signature-1`, `-2` and so on, until one is missing. */
export async function* storeSignatures(store: Store, digest: string, network: StoreOptions): AsyncGenerator<Buffer> {
  const ca = store.ca ?? network.ca;
  for (let index = 1; index <= 9; index++) {
    const url = URL.parse(store.url);
    if (!url || (url.protocol === "file:" && !store.allowFile)) {
      throw new Error("a signature store's address is not an http or https URL");
    }
    url.pathname = `${url.pathname.replace(/\/$/, "")}/${digest.replace(":", "=")}/signature-${index}`;
    const signature = await (url.protocol === "file:" ? fromFile(url) : fromServer(url, { ...network, ca }));
    if (!signature) return;
    yield signature;
  }
}

async function fromFile(url: URL): Promise<Buffer | undefined> {
  try {
    return await buffer(createReadStream(url, { end: maxSignatureBytes }));
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw error;
  }
}

async function fromServer(url: URL, options: StoreOptions): Promise<Buffer | undefined> {
  const { rateLimits = new RateLimits(), ...network } = options;
  const request = () => httpRequest(url, { ...network, maxBytes: maxSignatureBytes });
  const response = await rateLimits.run(url.host, () => retryTransient(request, network.signal));
  if (response.status === 200) return response.bytes();
  response.discard();
  if (response.status === 404) return undefined;
  throw new Error(`${url.origin}${url.pathname} answered ${response.status}`);
}
