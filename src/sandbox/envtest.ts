import { createHash } from "node:crypto";
import { createReadStream, createWriteStream, mkdirSync } from "node:fs";
import { join, posix } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { extract } from "tar-stream";
import { httpRequest } from "../release/http/request.ts";

export interface Archive {
  url: string;
  sha512: string;
}

// From envtest-releases.yaml in kubernetes-sigs/controller-tools.
export const envtestVersion = "1.34.1";
const release = `envtest-v${envtestVersion}`;
const sha512ByPlatform: Record<string, string> = {
  "darwin-amd64":
    "d9e0464dc1708c36ab41147b5e364c8b8e201eafc14c299dcbe58ebeaa82c651b8e834647167a951ded8c6d08c616aadbae1673a54743f9c8fa15a278c78c0c0",
  "darwin-arm64":
    "43d7c10b74100d20044df7c73be03e26f8243a9cb7c1d3035e581ee7bb0c7ffcaf759b9e182186b5bb2f47d1608835414ca443181a02d9ecb6c9cf04b43e3809",
  "linux-amd64":
    "c5e7c237ae18a8c65d0df1214b864ecd19aa9ff4f1383dbd477c202546d778c0f74efe15750ec38f57d8de26ba17cd62f404446cdd3c975399a5d4589de35cdd",
  "linux-arm64":
    "bf13d2456183e66d084e28e1c9eed6a408fb77a06d8d1fd0461a7d9bc0c90b63d29ea67870b28f80d1f992acb026007d6f43987753c859c81d6a78bc1ca2c903",
};

export function envtestArchive(os: string = process.platform, arch: string = process.arch): Archive {
  const platform = `${os}-${arch === "x64" ? "amd64" : arch}`;
  const sha512 = sha512ByPlatform[platform];
  if (!sha512) throw new Error(`no download is known for ${platform}`);
  const releases = "https://github.com/kubernetes-sigs/controller-tools/releases/download";
  return { url: `${releases}/${release}/${release}-${platform}.tar.gz`, sha512 };
}

/** Downloads the archive into `scratch` and, only if its hash is right, unpacks the two servers into `bin`. */
export async function downloadEnvtest(
  { url, sha512 }: Archive,
  scratch: string,
  bin: string,
  onProgress: (line: string) => void,
): Promise<void> {
  const file = join(scratch, "envtest.tar.gz");
  onProgress(`Downloading ${url}`);
  const actual = await download(url, file, onProgress);
  if (actual !== sha512) throw new Error(`${url} has the SHA-512 ${actual}, and should have ${sha512}`);
  await unpack(file, bin);
}

/** Returns the file's SHA-512. */
async function download(url: string, file: string, onProgress: (line: string) => void): Promise<string> {
  const { status, headers, chunks, discard } = await httpRequest(url, { timeoutMs: 3_600_000, maxBytes: 2 ** 30 });
  if (status !== 200) {
    discard();
    throw new Error(`${url} answered ${status}`);
  }
  const total = Number(headers["content-length"]);
  const hash = createHash("sha512");
  async function* withProgress(): AsyncGenerator<Buffer> {
    let received = 0;
    let shown = 0;
    for await (const chunk of chunks()) {
      hash.update(chunk);
      received += chunk.length;
      const percent = total > 0 ? Math.floor((received / total) * 5) * 20 : 0;
      if (percent > shown) onProgress(`Downloaded ${(shown = percent)}% of ${Math.ceil(total / 2 ** 20)} MiB`);
      yield chunk;
    }
  }
  await pipeline(withProgress(), createWriteStream(file));
  return hash.digest("hex");
}

async function unpack(file: string, bin: string): Promise<void> {
  mkdirSync(bin, { recursive: true });
  const entries = extract();
  async function save(): Promise<void> {
    for await (const entry of entries) {
      const name = posix.basename(entry.header.name);
      if (entry.header.type === "file" && (name === "etcd" || name === "kube-apiserver")) {
        await pipeline(entry, createWriteStream(join(bin, name), { mode: 0o755 }));
      } else entry.resume();
    }
  }
  await Promise.all([pipeline(createReadStream(file), createGunzip(), entries), save()]);
}
