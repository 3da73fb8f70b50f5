import { expect, test, vi } from "vitest";
import { SuspensionGuard } from "../../../src/rollout/suspension-guard.ts";

test("a suspension starts no write, and is confirmed only when its component's writes have ended", async () => {
  const [onConfirmed, write] = [vi.fn(), vi.fn()];
  const guard = new SuspensionGuard(onConfirmed);
  let reject;
  const running = guard.unlessSuspended("shop", () => new Promise((_resolve, fail) => (reject = fail)));
  const suspensions = ["shop", "db", undefined].map((component) => ({ component, reason: "r" }));
  guard.set(suspensions);
  expect(await guard.unlessSuspended("shop", write)).toBe("Suspended");
  expect(write).not.toHaveBeenCalled();
  expect(guard.confirmed).toEqual([suspensions[1]]);

  reject(new Error("refused"));
  await expect(running).rejects.toThrow("refused");
  expect(guard.confirmed).toEqual(suspensions);
  expect(onConfirmed).toHaveBeenCalledOnce();
});
