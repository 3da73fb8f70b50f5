import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder, writeFiles } from "./releases.ts";

const apiVersion = "credentialprovider.kubelet.k8s.io/v1";
const script = `#!/bin/sh
cd "$(dirname "$0")"
read -r request
echo "$* $REGION $request" >> calls
cat answer
exit "$(cat code)"
`;

/** A stand-in for a cloud's kubelet plugin, with its CredentialProviderConfig. It gives whatever `answer` was last told. */
export function standInProvider(matchImages: string[], more: object = {}) {
  const provider = { name: "plugin", apiVersion, matchImages, defaultCacheDuration: "1h", ...more };
  const config = { apiVersion: "kubelet.config.k8s.io/v1", kind: "CredentialProviderConfig", providers: [provider] };
  const dir = writeFiles(
    scratchFolder(),
    Object.entries({ plugin: script, config: JSON.stringify(config), calls: "" }),
  );
  chmodSync(join(dir, "plugin"), 0o755);
  return {
    dir,
    configFile: join(dir, "config"),
    calls: () => readFileSync(join(dir, "calls"), "utf8").split("\n").filter(Boolean),
    answer(fields: object, code = 0) {
      const response = { apiVersion, kind: "CredentialProviderResponse", cacheKeyType: "Registry", ...fields };
      writeFileSync(join(dir, "answer"), JSON.stringify(response));
      writeFileSync(join(dir, "code"), String(code));
    },
  };
}
