import { createPrivateKey, X509Certificate } from "node:crypto";
import { expect, test } from "vitest";
import { createAuthority } from "../../../src/sandbox/authority.ts";

const authority = await createAuthority("test-ca");
const identity = await authority.issue("system:serviceaccount:a:b", "system:masters");
const [ca, leaf] = [new X509Certificate(authority.cert), new X509Certificate(identity.cert)];

test("an issued certificate is signed by the CA", () => {
  expect([leaf.checkIssued(ca), leaf.verify(ca.publicKey)]).toEqual([true, true]);
});

test("only the CA may issue certificates", () => {
  expect([ca.ca, leaf.ca]).toEqual([true, false]);
});

test("an issued certificate matches its key", () => {
  expect(leaf.checkPrivateKey(createPrivateKey(identity.key))).toBe(true);
});

test("the subject holds the user and group", () => {
  expect(leaf.subject).toBe("O=system:masters\nCN=system:serviceaccount:a:b");
});

test("a certificate is valid for loopback only", () => {
  expect(leaf.subjectAltName).toBe("DNS:localhost, IP Address:127.0.0.1, IP Address:0:0:0:0:0:0:0:1");
});

test("loading the module leaves no stub on Reflect", () => {
  expect(Object.getOwnPropertyNames(Reflect).filter((name) => name.endsWith("Metadata"))).toEqual([]);
});
