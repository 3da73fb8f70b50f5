import { expect, test } from "vitest";
import { secureContextOf } from "../../../src/kube/secure-context.ts";
import { createAuthority } from "../../../src/sandbox/authority.ts";

test("a TLS context is shared only by identities with the same CA, certificate and key", async () => {
  const [one, other] = [await createAuthority("one"), await createAuthority("other")];
  const [admin, viewer] = [await one.issue("admin"), await one.issue("viewer")];
  const context = secureContextOf({ ca: one.cert, ...admin });

  expect(secureContextOf({ ca: one.cert, ...admin })).toBe(context);
  expect(secureContextOf({ ca: other.cert, ...admin })).not.toBe(context);
  expect(secureContextOf({ ca: one.cert, ...viewer })).not.toBe(context);
  expect(secureContextOf({ ca: one.cert })).not.toBe(context);
  expect(() => secureContextOf({ ca: one.cert, cert: admin.cert, key: viewer.key })).toThrow("do not belong together");
});
