// One request to the webhook. Its URL is a secret, host included, so no result quotes an error's text.
import { unescape } from "node:querystring";
import { basicAuthorization, retryAfterMs } from "../../api/http.ts";
import { stringAt } from "../../api/json.ts";
import { type Notification, parseWebhookUrl, webhookSecretName } from "../../api/notifications.ts";
import type { KubeObject } from "../../api/object.ts";
import { codeOf, messageOf, printable } from "../../api/text.ts";
import { httpRequest, type NetworkOptions } from "../../release/http/request.ts";
import { decodeText } from "../../yaml/decode.ts";

export type Sender = { id: string; name: string | undefined };
/** `isRejected` means that the receiver objects to this body, and may take others. */
export type DeliveryFailure = { message: string; waitMs?: number; isRejected?: boolean };

const timeoutMs = 15_000;

export function urlIn(secret: KubeObject): URL | DeliveryFailure {
  const encoded = stringAt(secret, "data", "url");
  if (encoded === undefined) return { message: `the Secret ${webhookSecretName} has no key "url"` };
  try {
    return parseWebhookUrl(decodeText(Buffer.from(encoded, "base64")));
  } catch (error) {
    return { message: `the key "url" of the Secret ${webhookSecretName} cannot be used: ${messageOf(error)}` };
  }
}

/**
 * Slack's three escapes. Chats also make links and mentions of bare text, which a zero-width space prevents. None goes
 * into a kind or an image's name, since people copy those into commands.
 */
function chatText(text: string): string {
  return printable(text.replaceAll(/\s+/g, " "))
    .replaceAll("&", "&amp;")
    .replaceAll("<", "&lt;")
    .replaceAll(">", "&gt;")
    .replaceAll(/(?<![a-z\d])[@#]|:(?=\/\/)|\](?=\()|\bwww\./gi, "$&\u200b");
}

export function bodyOf(notification: Notification, cluster: Sender, dropped = 0): object {
  const loss = dropped > 0 ? ` (Earlier notifications that could not be delivered: ${dropped}.)` : "";
  const text = chatText(`${cluster.name ?? `Cluster ${cluster.id}`}: ${notification.message}${loss}`);
  return {
    format: 1,
    ...notification,
    cluster,
    dropped,
    text,
    mrkdwn: false,
    unfurl_links: false,
    unfurl_media: false,
  };
}

/** Resolves with nothing if the receiver took it. */
export async function post(url: URL, body: object, network: NetworkOptions): Promise<DeliveryFailure | undefined> {
  const login = url.username && { authorization: basicAuthorization(unescape(url.username), unescape(url.password)) };
  try {
    const response = await httpRequest(url, {
      ...network,
      method: "POST",
      headers: { "content-type": "application/json", ...login },
      body: Buffer.from(JSON.stringify(body)),
      // A redirect to a login page would pass for a delivery.
      followRedirects: false,
      timeoutMs,
      maxBytes: 1024,
    });
    const { status, headers } = response;
    if (status < 300) {
      response.discard();
      return undefined;
    }
    // Slack names the cause in a word such as `channel_is_archived`. Any other answer may echo the URL.
    const answer = (await response.bytes().catch(() => "")).toString();
    const word = /^[a-z]+(?:_[a-z]+){1,5}$/.test(answer) && !url.href.includes(answer) ? ` (${answer})` : "";
    const advice = status < 400 ? ", a redirect, which is not followed: give the final URL" : "";
    return {
      message: `the receiver answered ${status}${word}${advice}`,
      waitMs: retryAfterMs(headers["retry-after"]),
      isRejected: [400, 413, 422].includes(status),
    };
  } catch (error) {
    return { message: failureText(codeOf(error)) };
  }
}

function failureText(code: string): string {
  if (/CERT|SIGNATURE/.test(code))
    return `the receiver's certificate is not trusted (${code}): a private CA goes into the key "ca" of the ConfigMap keelson-config`;
  if (code === "ETUNNEL") return "the proxy refused to connect to the receiver";
  if (code.startsWith("ERR_SSL_")) return `the TLS handshake failed (${code}): the receiver may speak only plain HTTP`;
  return `no answer came from the receiver, or from a proxy before it${code ? ` (${code})` : `, within ${timeoutMs / 1000} s`}`;
}
