// What people are told about updates: the records in ReleaseState's status, and the Secret that names the webhook.
import * as z from "zod";
import { parseHttpUrl } from "./http.ts";
import { kinds } from "./kinds.ts";
import type { ObjectRef } from "./object.ts";
import { text, time } from "./schemas.ts";

const notificationSchema = z.object({
  id: z.string(),
  /** Also the reason of the Event. Not an enum, so that a newer Keelson may add some. */
  event: z.string(),
  severity: z.enum(["Normal", "Warning"]),
  time,
  message: z.string(),
  version: text,
  image: text,
  previousVersion: text,
  causes: z.array(z.object({ object: z.string(), reason: z.string(), message: z.string() })).optional(),
});

/** What has been told of the newest update, so that a restart repeats nothing. */
export const announcedSchema = z.object({
  update: z.string(),
  completed: z.boolean().optional(),
  /** The hash of the request whose refusal has been told. */
  refused: text,
  /** For each notification of a block, the hashes of its causes. */
  blocks: z.array(z.object({ time, causes: z.array(z.string()) })).optional(),
});

export const webhookStatusSchema = z.object({
  /** Not delivered yet, oldest first. */
  pending: z.array(notificationSchema).optional(),
  /** How many were given up since the last delivery. */
  dropped: z.number().meta({ type: "integer" }).optional(),
  /** It holds for the Secret with the resourceVersion `secretVersion`. */
  failure: z.object({ message: z.string(), since: time, secretVersion: text }).optional(),
  /** The last value of {@link testAnnotation} that was acted on. */
  tested: text,
});

export type Notification = z.infer<typeof notificationSchema>;
export type Announced = z.infer<typeof announcedSchema>;
export type WebhookStatus = z.infer<typeof webhookStatusSchema>;

export const webhookSecretName = "keelson-webhook";
export const webhookSecretRef = (namespace: string): ObjectRef => ({
  ...kinds.secret,
  namespace,
  name: webhookSecretName,
});
export const clusterNameAnnotation = "keelson.dev/cluster-name";
/** Each new value makes the operator send one test notification. */
export const testAnnotation = "keelson.dev/test";

/** Takes a URL as a shell or an editor leaves it. No error quotes it. */
export function parseWebhookUrl(content: string): URL {
  const address = content
    .trim()
    .replace(/^(["'])(.*)\1$/s, "$2")
    .trim();
  if (!address) throw new Error("it is empty");
  // The URL parser would drop line breaks, and so join two lines into one address.
  if (/[\s\p{Cc}]/u.test(address)) throw new Error("it has a space or a second line, and must be one URL alone");
  if (/["“”‘’<>]|'$|\\[nr]$/.test(address))
    throw new Error(String.raw`it has a stray quote, an angle bracket or a literal \n`);
  const url = parseHttpUrl(address);
  if (url) return url;
  const hint = address.startsWith("aHR0c") ? ": it is encoded in base64 once too often" : "";
  throw new Error(`it is not an http:// or https:// URL${hint}`);
}

/** One line for `keelson status`, while delivery fails. */
export function webhookWarning({ failure, pending = [], dropped }: WebhookStatus = {}): string | undefined {
  const counts = [pending.length > 0 && `${pending.length} waiting`, dropped && `${dropped} dropped`].filter(Boolean);
  const detail = counts.length > 0 ? ` (${counts.join(", ")})` : "";
  return failure && `Notifications cannot be delivered since ${failure.since}${detail}: ${failure.message}`;
}
