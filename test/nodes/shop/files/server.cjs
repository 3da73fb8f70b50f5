// The shop's API, which needs the password, and its admission webhook.
const { cert, key, password, edition, greeting } = process.env;

require("node:http")
  .createServer((call, reply) => {
    if (call.headers.authorization === `Bearer ${password}`) reply.end(`${greeting} from ${edition}`);
    else reply.writeHead(401).end("refused");
  })
  .listen(8080);

async function review(call) {
  const { apiVersion, kind, request } = JSON.parse(Buffer.concat(await call.toArray()));
  const allowed = Number(request.object.data.count) > 0;
  const response = { uid: request.uid, allowed, status: { message: `${edition} takes no empty order` } };
  return JSON.stringify({ apiVersion, kind, response });
}

require("node:https")
  .createServer({ cert, key }, (call, reply) => {
    void review(call).then((text) => reply.setHeader("content-type", "application/json").end(text));
  })
  .listen(8443);

// Requests still arrive until every node has dropped this pod from the Service.
process.on("SIGTERM", () => setTimeout(() => process.exit(), 4000));
