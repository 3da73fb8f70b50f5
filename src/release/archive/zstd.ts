// Decompresses zstd in a worker thread, which runs this module too. The decoder blocks, and its WebAssembly memory never
// shrinks, so each layer gets a thread whose exit frees it. libzstd refuses a window of more than 128 MiB.
import { on } from "node:events";
import { isMainThread, type MessagePort, parentPort, Worker, workerData } from "node:worker_threads";
import { messageOf } from "../../api/text.ts";

const task = "unzstd";
const damaged = "the archive was altered or damaged, or needs a zstd window of more than 128 MiB";
/** The worker sends one message and waits for the answer, so that neither side runs ahead of the other. */
type Message = Uint8Array | "NeedsInput" | "Done" | "Damaged" | "Truncated";

export async function* unzstd(chunks: AsyncIterator<Uint8Array>): AsyncGenerator<Uint8Array> {
  const worker = new Worker(new URL(import.meta.url), { workerData: task });
  try {
    const messages: AsyncIterable<Message[]> = on(worker, "message");
    for await (const [message = "Damaged"] of messages) {
      if (message === "Done") return;
      if (message === "Damaged") throw new Error(damaged);
      if (message === "Truncated") throw new Error("the archive is truncated");
      if (message !== "NeedsInput") yield message;
      const next = message === "NeedsInput" ? await chunks.next() : undefined;
      // A copy, since a view would be sent with the whole of its buffer.
      worker.postMessage(next && !next.done ? new Uint8Array(next.value) : undefined);
    }
  } finally {
    await worker.terminate();
  }
}

async function decode(port: MessagePort): Promise<Message> {
  const decoder = new (await import("zstddec/stream")).ZSTDDecoder();
  await decoder.init();
  const ask = (message: Message): Promise<unknown> =>
    new Promise((resolve) => port.once("message", resolve).postMessage(message));

  // The decoder takes its input synchronously, at most one chunk for each output. So one chunk is kept ready.
  const ready: Uint8Array[] = [];
  let [hasEnded, idleStepsLeft] = [false, 0];
  function* input(): Generator<Uint8Array> {
    for (let chunk = ready.shift(); chunk; chunk = ready.shift()) {
      idleStepsLeft = chunk.length;
      yield chunk;
    }
  }
  const output = decoder.decodeStreaming(input());
  for (;;) {
    while (ready.length === 0 && !hasEnded) {
      const chunk = await ask("NeedsInput");
      if (!(chunk instanceof Uint8Array)) hasEnded = true;
      else if (chunk.length > 0) ready.push(chunk);
    }
    const next = nextOutput(output);
    if (typeof next === "string") return next;
    if (next.length > 0) await ask(next);
    // On bad data the decoder gives empty outputs for ever. On good data, each of those uses up at least a byte.
    else if (idleStepsLeft-- === 0) return "Damaged";
  }
}

function nextOutput(output: Iterator<Uint8Array, unknown>): Message {
  try {
    const next = output.next();
    return next.done ? "Done" : next.value;
  } catch (error) {
    return messageOf(error).startsWith("Incomplete stream") ? "Truncated" : "Damaged";
  }
}

if (!isMainThread && parentPort && workerData === task) {
  const port = parentPort;
  void decode(port).then((outcome) => port.postMessage(outcome));
}
