// Asks the registry that holds a release, and its mirrors, whether they have the release's images.
import { messageOf } from "../../api/text.ts";
import { startDeadline } from "../../kube/deadline.ts";
import { isCutOff } from "../http/errors.ts";
import { RateLimits } from "../http/rate-limits.ts";
import { isTransient } from "../http/retry.ts";
import { locationsOf } from "./locate.ts";
import { manifestTypes } from "./oci.ts";
import type { RegistryOptions } from "./options.ts";
import { formatImageReference, type ImageReference, parseImageReference, reservedRegistry } from "./reference.ts";
import { LoginError, openSession, type Send } from "./session.ts";
import { errorsIn } from "./status-error.ts";

/** Images that failed for the same reason have the same `cause`, so that they can be grouped. */
export type Presence = { absent: string[]; unchecked: { image: string; cause: string }[] };

/** The definite answers, by location. A caller that checks again passes the same map. */
export type KnownLocations = Map<string, "Present" | "Absent">;

type Answer = "Present" | "Absent" | { cause: string; isCutOff?: boolean };

const concurrency = 8;
/** An update waits for this check, so nothing is retried, and a slow registry is given up on. */
const idleTimeoutMs = 5_000;
const timeLimitMs = 20_000;
const absentCodes = ["MANIFEST_UNKNOWN", "NAME_UNKNOWN"];

/** An image is absent only if every location that a node could pull it from says so, or cannot be reached behind its mirrors. */
export async function checkPresence(
  release: string,
  images: readonly string[],
  options: RegistryOptions,
  known: KnownLocations = new Map(),
): Promise<Presence> {
  const home = parseImageReference(release);
  const hosts = new Set([home, ...locationsOf(home, options.mirrors)].map(({ registry }) => registry));
  const deadline = startDeadline(timeLimitMs, options.signal);
  const ask = locationAsker({ ...options, idleTimeoutMs, signal: deadline.signal });

  async function answerAt(location: ImageReference): Promise<Answer> {
    const key = formatImageReference(location);
    const answer = known.get(key) === "Present" ? "Present" : await ask(location);
    if (typeof answer === "string") known.set(key, answer);
    // An outage must not start an update that is known to lack an image.
    return known.get(key) ?? answer;
  }

  async function answerFor(image: string): Promise<Answer> {
    const source = parseImageReference(image);
    // A manifest may run the release's own image, which no node can pull if that came from a file.
    if (source.registry === reservedRegistry) return "Absent";
    let unknown: Answer | undefined;
    const locations = locationsOf(source, options.mirrors);
    for (const location of locations) {
      const mayAsk = source.registry === home.registry || hosts.has(location.registry);
      const answer = mayAsk ? await answerAt(location) : { cause: `${location.registry} does not hold the release` };
      if (answer === "Present") return answer;
      if (answer === "Absent") continue;
      // In a disconnected cluster the source never answers, and its mirrors are all there is.
      const isLeftToMirrors = answer.isCutOff && location === source && locations.length > 1;
      if (!isLeftToMirrors) unknown ??= answer;
    }
    return unknown ?? "Absent";
  }

  const answers = new Map<string, Answer>();
  const queue = images.values();
  const work = async (): Promise<void> => {
    for (const image of queue)
      answers.set(image, await answerFor(image).catch((error: unknown) => ({ cause: messageOf(error) })));
  };
  await Promise.all(Array.from({ length: concurrency }, work)).finally(deadline.release);
  return {
    absent: images.filter((image) => answers.get(image) === "Absent"),
    unchecked: images.flatMap((image) => {
      const answer = answers.get(image);
      return typeof answer === "object" ? [{ image, cause: answer.cause }] : [];
    }),
  };
}

/** Logs in once for each repository. A host that is down or busy, or a repository that refuses the login, is asked no more. */
function locationAsker(options: RegistryOptions): (location: ImageReference) => Promise<Answer> {
  const { rateLimits = new RateLimits(), signal } = options;
  const sessions = new Map<string, Send>();
  const givenUp = new Map<string, Answer>();
  const request = { headers: { accept: manifestTypes.join(", ") } };

  async function ask(send: Send, { registry, tag = "latest", digest }: ImageReference): Promise<Answer> {
    const path = `manifests/${digest ?? tag}`;
    let response = await send(path, { ...request, method: "HEAD" });
    if (response.status === 404) {
      // Only a body tells the registry's own 404 from that of a proxy in front of it.
      response.discard();
      response = await send(path, request);
    }
    const errors = await errorsIn(response);
    if (response.status === 200) return "Present";
    if (response.status === 404 && errors.some(({ code }) => absentCodes.includes(code ?? ""))) return "Absent";
    const answer = {
      cause: `${registry} answered ${response.status}${response.status === 404 ? " without saying that the image is unknown" : ""}`,
    };
    if (isTransient(response)) givenUp.set(registry, answer);
    return answer;
  }

  return async (location) => {
    const { registry } = location;
    const repository = `${registry}/${location.repository}`;
    const send = sessions.get(repository) ?? openSession(location, "pull", { ...options, followRedirects: false });
    sessions.set(repository, send);
    try {
      signal?.throwIfAborted();
      return (
        givenUp.get(registry) ?? givenUp.get(repository) ?? (await rateLimits.run(registry, () => ask(send, location)))
      );
    } catch (error) {
      if (signal?.aborted) return { cause: `the check was given up after ${timeLimitMs / 1000} s` };
      const scope = error instanceof LoginError ? repository : registry;
      const answer = givenUp.get(scope) ?? { cause: messageOf(error), isCutOff: isCutOff(error) };
      givenUp.set(scope, answer);
      return answer;
    }
  };
}
