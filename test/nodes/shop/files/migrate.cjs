// Leaves in its pod's status which server it ran against.
const { password, edition } = process.env;

async function migrate() {
  const options = { headers: { authorization: `Bearer ${password}` }, signal: AbortSignal.timeout(1000) };
  const reply = await fetch("http://shop", options).catch(() => undefined);
  // A node learns of a new Service's pods a moment after they are ready.
  if (!reply) return void setTimeout(() => void migrate(), 100);
  require("node:fs").writeFileSync("/dev/termination-log", `to ${edition}: ${await reply.text()}`);
  process.exit(reply.ok ? 0 : 1);
}
void migrate();
