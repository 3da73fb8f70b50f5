import { readFile } from "node:fs/promises";
import { InvalidArgumentError, Option, type Command } from "commander";
import type { MirrorRule, RegistryOptions } from "../../release/registry/options.ts";

export interface RegistryFlags {
  registryConfig?: string;
  registryCa?: string;
  registryMirror?: MirrorRule[];
  plainHttp?: boolean;
  arch?: string;
}

/** The flags of every command that may reach a registry. {@link registryOptions} reads their values. */
export function withRegistryOptions(
  command: Command,
  defaultLogins = "Docker's own",
  loginsVariable?: string,
): Command {
  const help = `logins, as a Docker config file or pull secret (default: ${defaultLogins})`;
  const logins = new Option("--registry-config <file>", help);
  command
    .addOption(loginsVariable ? logins.env(loginsVariable) : logins)
    .option("--registry-ca <file>", "PEM certificates to trust besides the public ones")
    .option("--registry-mirror <source=mirror>", "read from this mirror first (repeatable)", addMirror)
    .option("--plain-http", "allow a registry that does not speak TLS (always allowed on loopback)");
  // `release push` has its own, which takes several.
  if (command.options.some(({ long }) => long === "--arch")) return command;
  return command.option(
    "--arch <name>",
    "the image to read from a multi-architecture release (default: this machine's)",
  );
}

function addMirror(text: string, earlier: MirrorRule[] = []): MirrorRule[] {
  const [, source, mirror] = /^([^=]+)=([^=]+)$/.exec(text) ?? [];
  if (!source || !mirror) throw new InvalidArgumentError("Expected registry.example/team=mirror.example/team.");
  return [...earlier, { source, mirrors: [mirror] }];
}

export async function registryOptions(flags: RegistryFlags): Promise<RegistryOptions> {
  const { defaultAuthFile } = await import("../../release/registry/credentials.ts");
  return {
    authFile: flags.registryConfig ?? defaultAuthFile(),
    ca: flags.registryCa && (await readCertificates(flags.registryCa)),
    mirrors: flags.registryMirror,
    plainHttp: flags.plainHttp,
    architecture: flags.arch,
  };
}

async function readCertificates(path: string): Promise<string> {
  const text = await readFile(path, "utf8");
  if (!text.includes("-----BEGIN CERTIFICATE-----")) throw new Error(`${path} holds no certificate in PEM`);
  return text;
}
