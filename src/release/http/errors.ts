// `keelson update` tells an outage from a refusal by these messages, as they appear in a condition (`isRefusal`).
import { codeOf, messageOf } from "../../api/text.ts";

const connectionCutCodes = ["ECONNRESET", "UND_ERR_SOCKET", "UND_ERR_RES_CONTENT_LENGTH_MISMATCH"];
const silenceCodes = ["UND_ERR_CONNECT_TIMEOUT", "UND_ERR_HEADERS_TIMEOUT", "UND_ERR_BODY_TIMEOUT"];
const unreachableCodes = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "EHOSTUNREACH", "ENETUNREACH", "ETIMEDOUT"];
const tunnelRefusedCode = "ETUNNEL";

/** Whether the host's name is unknown, or it takes no connection. */
export function isUnreachable(error: unknown): boolean {
  return unreachableCodes.includes(codeOf(error));
}

/** The same, or a firewall or proxy lets no connection through. */
export function isCutOff(error: unknown): boolean {
  return isUnreachable(error) || ["UND_ERR_CONNECT_TIMEOUT", tunnelRefusedCode].includes(codeOf(error));
}

function isConnectionCut(error: unknown): boolean {
  // undici gives no code to a chunked body that is cut on a connection without keep-alive.
  return connectionCutCodes.includes(codeOf(error)) || messageOf(error).endsWith("(Invalid EOF state)");
}

/** Whether an exchange was cut or went silent, so that another try may get further. */
export function isInterrupted(error: unknown): boolean {
  if (isConnectionCut(error) || ["EPIPE", "UND_ERR_BODY_TIMEOUT"].includes(codeOf(error))) return true;
  return error instanceof Error && isInterrupted(error.cause);
}

function isHandshakeFailure(error: unknown): boolean {
  return /^(EPROTO|ERR_SSL_)/.test(codeOf(error));
}

/** Whether an HTTPS request failed as it would if the server spoke only plain HTTP. An untrusted certificate does not count. */
export function mayLackTls(error: unknown): boolean {
  return (
    isHandshakeFailure(error) || isConnectionCut(error) || ["ECONNREFUSED", tunnelRefusedCode].includes(codeOf(error))
  );
}

export function describeFailure(error: unknown, idleTimeoutMs: number): string {
  if (silenceCodes.includes(codeOf(error))) return `timed out after ${idleTimeoutMs / 1000} s of silence`;
  if (isConnectionCut(error)) return "the connection was cut before the answer was complete";
  if (isHandshakeFailure(error)) return "the TLS handshake failed: the server may speak only plain HTTP";
  if (/CERT|SIGNATURE/.test(codeOf(error))) return `the server's certificate is not trusted (${messageOf(error)})`;
  return messageOf(error) || codeOf(error);
}

/** Names the proxy in its own failures, so that they are not taken for the server's. */
export function withProxyName(error: unknown, proxy: URL): unknown {
  const name = `the proxy ${proxy.host}`;
  // undici gives the status of a refused tunnel only in its message.
  const status = /^Proxy response \((\d+)\)/.exec(messageOf(error))?.[1];
  if (status) return Object.assign(new Error(`${name} answered ${status}`), { code: tunnelRefusedCode });
  if (!isUnreachable(error) && codeOf(error) !== "UND_ERR_PRX_CONN") return error;
  return new Error(`${name} cannot be reached: ${messageOf(error) || codeOf(error)}`);
}
