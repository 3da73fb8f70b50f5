import { dirname } from "node:path";
import * as z from "zod";
import { execPlugin, execSchema, type Plugin } from "./exec-plugin.ts";
import { kubeconfigTokens } from "./kubeconfig-tokens.ts";
import { oidcPlugin } from "./oidc.ts";

const oidcSchema = z.object({
  name: z.literal("oidc", "only oidc is built in; use an exec plugin"),
  config: z.record(z.string(), z.string()),
});

export const pluginSchema = z.object({ exec: execSchema.nullish(), "auth-provider": oidcSchema.nullish() });

/** The exec or OIDC plugin, if there is one, of the user that the kubeconfig `file` defines as `name`. */
export function credentialPlugin(user: z.infer<typeof pluginSchema>, file: string, name: string): Plugin | undefined {
  if (user.exec) return execPlugin(user.exec, dirname(file));
  const provider = user["auth-provider"];
  return provider ? oidcPlugin(provider.config, kubeconfigTokens(file, name)) : undefined;
}
