import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Identity } from "../desired/values/x509.ts";
import { createAuthority, generateSigningKey } from "./authority.ts";

export type SandboxUser = "admin" | "operator";
export type SandboxCredential = "token" | "certificate";

export interface Credentials {
  ca: string;
  users: Record<SandboxUser, Identity & { token: string }>;
  files: Record<"ca" | "cert" | "key" | "tokens" | "serviceAccountKey", string>;
}

const clusterAdmins = "system:masters";

/** Generates every secret of a sandbox, and writes those that its servers read into `dir`. */
export async function generateCredentials(dir: string): Promise<Credentials> {
  const authority = await createAuthority("keelson-sandbox-ca");
  const user = async (name: SandboxUser): Promise<Identity & { token: string }> => ({
    ...(await authority.issue(name, clusterAdmins)),
    token: randomBytes(24).toString("hex"),
  });
  const users = { admin: await user("admin"), operator: await user("operator") };
  const tokens = Object.entries(users).map(([name, { token }]) => `${token},${name},${name},${clusterAdmins}\n`);
  const server = await authority.issue("keelson-sandbox");
  return {
    ca: authority.cert,
    users,
    files: {
      ca: writePrivate(dir, "ca.crt", authority.cert),
      cert: writePrivate(dir, "server.crt", server.cert),
      key: writePrivate(dir, "server.key", server.key),
      tokens: writePrivate(dir, "tokens.csv", tokens.join("")),
      serviceAccountKey: writePrivate(dir, "service-accounts.key", await generateSigningKey()),
    },
  };
}

type Login = { token: string } | { "client-certificate-data": string; "client-key-data": string };

export function loginOf({ users }: Credentials, name: SandboxUser, credential: SandboxCredential): Login {
  const { token, cert, key } = users[name];
  return credential === "token" ? { token } : { "client-certificate-data": btoa(cert), "client-key-data": btoa(key) };
}

/** A kubeconfig that refers to no other file, so that it can be copied. */
export function kubeconfigText(server: string, ca: string, name: string, user: Login, namespace?: string): string {
  const config = {
    apiVersion: "v1",
    kind: "Config",
    "current-context": "sandbox",
    clusters: [{ name: "sandbox", cluster: { server, "certificate-authority-data": btoa(ca) } }],
    users: [{ name, user }],
    contexts: [{ name: "sandbox", context: { cluster: "sandbox", user: name, namespace } }],
  };
  return `${JSON.stringify(config, null, 2)}\n`;
}

export function writePrivate(dir: string, name: string, text: string): string {
  const path = join(dir, name);
  writeFileSync(path, text, { mode: 0o600 });
  return path;
}
