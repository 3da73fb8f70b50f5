import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { shellWord } from "../../api/text.ts";
import { platformJsonSchema } from "../../release/platform/schema.ts";
import { say } from "../output.ts";

const platformFile = `# yaml-language-server: $schema=./keelson.schema.json
apiVersion: keelson.dev/v1
kind: Platform

# What differs between clusters: \`keelson install --set domain=one.example\`.
# Without a default, every cluster must give a value.
parameters:
  domain: { type: string, default: example.test, description: The cluster's DNS domain }

# Lower run levels are applied first.
components:
  - name: site
    runLevel: 50
    namespace: site
    manifests: site

  # A Helm chart: a folder, a .tgz, oci://REGISTRY/CHART:VERSION, or one in a repository.
  # - name: web
  #   runLevel: 60
  #   namespace: web
  #   chart: { repo: https://charts.example.com, name: web, version: "1.2.3" }
  #   values:
  #     host: www.\${keelson.domain}
`;

const manifest = `apiVersion: v1
kind: ConfigMap
metadata:
  name: site
data:
  url: https://www.\${keelson.domain}/
`;

export async function runInit(folder: string, flags: { printSchema?: boolean }): Promise<void> {
  if (flags.printSchema) return void process.stdout.write(platformJsonSchema());
  const contents = {
    "keelson.yaml": platformFile,
    "keelson.schema.json": platformJsonSchema(),
    "site/settings.yaml": manifest,
  };
  // Whatever is in a folder `site` would become part of the release.
  const taken = ["keelson.yaml", "keelson.schema.json", "site"].map((name) => join(folder, name)).find(existsSync);
  if (taken) throw new Error(`${taken} already exists; name another folder, as in \`keelson init platform\``);
  for (const [name, content] of Object.entries(contents)) {
    const path = join(folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { flag: "wx" });
    say(`Wrote ${path}`);
  }
  const file = shellWord(join(folder, "keelson.yaml"));
  say(`Build it with: keelson release build ${file} --version 1.0.0 --output-dir release`);
}
