// The server that greeter-operator runs as a static pod. Its arguments are the folders of its revisioned and unrevisioned inputs.
import { readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";

const { HOST_IP: host = "127.0.0.1", PORT: port = "8095" } = process.env;
const [revisionDir = ".", certDir = "."] = process.argv.slice(2);
const greeting = readFileSync(join(revisionDir, "configmaps/greeter-config/greeting"), "utf8").trim();

const server = createServer((_request, response) => {
  // With nothing to say it never becomes ready, which is the way to see a fallback.
  response.writeHead(greeting ? 200 : 503);
  void readFile(join(certDir, "configmaps/greeter-notice/notice"), "utf8")
    .catch(() => "")
    .then((notice) => response.end(`${greeting}\n${notice}`));
});
server.listen(Number(port), host);
process.once("SIGTERM", () => server.close().closeAllConnections());
