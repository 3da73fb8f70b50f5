import { expect, test } from "vitest";
import { targetIn } from "../../../../../src/cli/fleet/diff/target.ts";

const cluster: any = {
  spec: { channel: "stable" },
  status: {
    availableUpdates: [{ version: "1.1.0", image: "site.example/a@sha256:1" }],
    conditionalUpdates: [
      {
        release: { version: "1.2.0", image: "site.example/a@sha256:2" },
        risks: [{ name: "Leak" }],
        conditions: [{ type: "Recommended", status: "False", message: "It leaks." }],
      },
    ],
  },
};

test("the cluster's own list names the image", () => {
  expect(targetIn(cluster, { to: "1.1.0" })).toEqual({ image: "site.example/a@sha256:1", blockers: [] });
});

test("a version that is not offered is a blocker", () => {
  expect(targetIn(cluster, { to: "1.3.0" })).toEqual({
    blockers: [{ reason: "NotOffered", message: "1.3.0 is not among the cluster's updates in channel stable" }],
  });
});

test("a conditional update is previewed, and is blocked until its risk is accepted", () => {
  const image = "site.example/a@sha256:2";
  expect(targetIn(cluster, { to: "1.2.0" })).toEqual({
    image,
    blockers: [{ reason: "NotRecommended", message: expect.stringMatching(/It leaks.*--accept-risk Leak/s) }],
  });
  expect(targetIn(cluster, { to: "1.2.0", acceptRisk: ["Leak"] })).toEqual({ image, blockers: [] });
});

test("an image is previewed under the name that fleet update would request", () => {
  const toImage = "origin.example/a@sha256:1";
  expect([false, true].map((changeRepository) => targetIn(cluster, { toImage, changeRepository }).image)).toEqual([
    "site.example/a@sha256:1",
    toImage,
  ]);
});
