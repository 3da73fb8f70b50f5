import { messageOf } from "../api/text.ts";
import { ApiError } from "./errors.ts";
import type { Credentials, Identity } from "./identity.ts";

const lifetimeMs = 60_000;

/** The identity that a client's requests share. Only one login runs at a time, since it may ask the user. */
export class Login {
  readonly #credentials: Credentials;
  #current: { identity: Promise<Identity>; expires: number } | undefined;
  #cancel = new AbortController();

  constructor(credentials: Credentials) {
    this.#credentials = credentials;
  }

  /** `rejected` is an earlier result that got a 401. */
  identity(rejected?: Promise<Identity>): Promise<Identity> {
    const current = this.#current;
    if (current && current.identity !== rejected && performance.now() < current.expires) return current.identity;
    const identity = this.#credentials.identify(rejected !== undefined, this.#cancel.signal).then(
      (found) => {
        this.#current = { identity, expires: performance.now() + lifetimeMs };
        return found;
      },
      (error: unknown) => {
        this.#current = undefined;
        throw new ApiError(401, `cannot get credentials: ${messageOf(error)}`, { reason: "Unauthorized" });
      },
    );
    this.#current = { identity, expires: Infinity };
    return identity;
  }

  /** Ends a credential plugin that is still running. */
  cancel(): void {
    this.#cancel.abort();
    this.#cancel = new AbortController();
  }
}
