import { readFileSync } from "node:fs";
import type { OperatorSettings } from "../../api/release-state.ts";
import { ownArchitecture } from "../../release/architecture.ts";
import { uploadFormat } from "../../release/store/uploads.ts";
import type { OperatorOptions } from "../options.ts";

/** What `keelson diff` and `update` need in order to see a release as the operator does. */
export function operatorSettings(options: OperatorOptions): OperatorSettings {
  const { profile, exclude, alwaysEnabledCapabilities, ownerReferences, takeover } = options;
  const trustedKeys = options.trustedKeys.flatMap((name) => publicKeysIn(name).map((key) => ({ name, key })));
  const architecture = options.arch ?? ownArchitecture();
  return {
    profile,
    exclude,
    trustedKeys,
    alwaysEnabledCapabilities,
    ownerReferences,
    takeover,
    architecture,
    uploadFormat,
  };
}

/** Only PUBLIC KEY blocks, since a private key may be given by mistake and this goes into the status. */
function publicKeysIn(path: string): string[] {
  try {
    const blocks = readFileSync(path, "utf8").match(
      /-----BEGIN ((?:PGP )?PUBLIC KEY(?: BLOCK)?)-----.*?-----END \1-----/gs,
    );
    return blocks ? [`${blocks.join("\n")}\n`] : [];
  } catch {
    // The next pull reports a key that cannot be read.
    return [];
  }
}
