// Who may read the metrics. OpenShift's Prometheus sends a bearer token up to 4.19, and a client certificate after that.
import type { IncomingMessage } from "node:http";
import { TLSSocket } from "node:tls";
import type { TokenReviews } from "./token-reviews.ts";

export type Denial = { code: number; text: string };

const prometheusUser = "system:serviceaccount:openshift-monitoring:prometheus-k8s";
const unauthorized = { code: 401, text: "a client certificate or bearer token that the cluster trusts is needed" };
const forbidden = { code: 403, text: `only ${prometheusUser} may read the metrics` };

/** Undefined if either credential is Prometheus's. */
export async function authorize(request: IncomingMessage, tokens: TokenReviews): Promise<Denial | undefined> {
  const { socket, headers } = request;
  const certificate = socket instanceof TLSSocket && socket.authorized ? socket.getPeerCertificate() : undefined;
  if (certificate?.raw && certificate.subject.CN === prometheusUser) return undefined;
  const [, token] = /^Bearer +(\S+)$/i.exec(headers.authorization ?? "") ?? [];
  const review = token ? await tokens.review(token) : "Rejected";
  if (review === "Rejected") return certificate?.raw ? forbidden : unauthorized;
  if (review === "Throttled") return { code: 429, text: "too many new tokens; try again" };
  if (review === "Failed") return { code: 503, text: "the token cannot be reviewed now" };
  return review.user === prometheusUser ? undefined : forbidden;
}
