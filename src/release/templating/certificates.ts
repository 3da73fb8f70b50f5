// Describes the keys and certificates that a chart made, so that a cluster can make its own.
import { createPrivateKey, createPublicKey, type KeyObject, X509Certificate } from "node:crypto";
// This import must come before @peculiar/x509.
import { removeReflectStub } from "../values/reflect-stub.ts";
import * as x509 from "@peculiar/x509";
import type { Definition, Definitions } from "../values/definitions.ts";
import { allSame } from "./pieces.ts";

removeReflectStub();

type CertificateDefinition = Extract<Definition, { type: "certificate" }>;
type KeyDefinition = Extract<Definition, { type: "key" }>;

/** A PEM block in each render. The first two renders had the same input. */
export type PemValue = { name: string; texts: string[] };
/** The template that gives one text in each render, if parameters are all that they differ in. */
type ToTemplate = (texts: string[]) => string | undefined;

const encodings = { "RSA PRIVATE KEY": "pkcs1", "EC PRIVATE KEY": "sec1", "PRIVATE KEY": "pkcs8" } as const;
const curves: Record<string, string> = { prime256v1: "P-256", secp384r1: "P-384", secp521r1: "P-521" };
/** What genCA makes, for a CA that is in no object. */
const caKey: KeyDefinition = { type: "key", algorithm: "rsa", bits: 2048, encoding: "pkcs1" };
const caUsages =
  x509.KeyUsageFlags.digitalSignature | x509.KeyUsageFlags.keyEncipherment | x509.KeyUsageFlags.keyCertSign;

const idOf = (key: KeyObject): string => key.export({ type: "spki", format: "der" }).toString("base64");
const has = (pem: string | undefined, label: string): boolean => pem?.startsWith(`-----BEGIN ${label}-----`) === true;

function describeKey(key: KeyObject, encoding?: KeyDefinition["encoding"]): KeyDefinition | undefined {
  const { asymmetricKeyType: algorithm, asymmetricKeyDetails: { modulusLength, namedCurve = "" } = {} } = key;
  if (algorithm === "rsa") return { type: "key", algorithm, bits: modulusLength, encoding: encoding ?? "pkcs1" };
  if (algorithm === "ec") return { type: "key", algorithm, curve: curves[namedCurve], encoding: encoding ?? "sec1" };
  return algorithm === "ed25519" ? { type: "key", algorithm, encoding: "pkcs8" } : undefined;
}

function partsOf(name: x509.Name): [string, string][] {
  return name
    .toJSON()
    .flatMap((part) =>
      Object.entries(part).flatMap(([type, texts]) => texts.map((text): [string, string] => [type, text])),
    );
}

function fieldsOf(certificate: x509.X509Certificate): Omit<CertificateDefinition, "key"> {
  const names = certificate.getExtension(x509.SubjectAlternativeNameExtension)?.names.items ?? [];
  const named = (wanted: string): string[] => names.filter(({ type }) => type === wanted).map(({ value }) => value);
  return {
    type: "certificate",
    subject: partsOf(certificate.subjectName),
    dnsNames: named("dns"),
    ipAddresses: named("ip"),
    // Helm reads the clock once for each end.
    lifetimeSeconds:
      Math.max(1, Math.round((certificate.notAfter.getTime() - certificate.notBefore.getTime()) / 60_000)) * 60,
    isCa: certificate.getExtension(x509.BasicConstraintsExtension)?.ca ?? false,
    keyUsages: certificate.getExtension(x509.KeyUsagesExtension)?.usages ?? 0,
    extendedKeyUsages: (certificate.getExtension(x509.ExtendedKeyUsageExtension)?.usages ?? []).map(String),
  };
}

/** One definition for the certificates of all renders. */
function merge(
  all: Omit<CertificateDefinition, "key">[],
  toTemplate: ToTemplate,
): Omit<CertificateDefinition, "key"> | undefined {
  const lists = all.map(({ subject, dnsNames, ipAddresses }) => [
    ...subject.map(([, text]) => text),
    ...dnsNames,
    ...ipAddresses,
  ]);
  const outlines = all.map((one) =>
    JSON.stringify({
      ...one,
      subject: one.subject.map(([type]) => type),
      dnsNames: one.dnsNames.length,
      ipAddresses: one.ipAddresses.length,
    }),
  );
  const [first] = all;
  if (!first || !allSame(outlines)) return undefined;
  const templates = lists[0]?.flatMap((_, at) => toTemplate(lists.map((list) => list[at] ?? "")) ?? []) ?? [];
  if (templates.length !== lists[0]?.length) return undefined;
  const next = (): string => templates.shift() ?? "";
  const subject = first.subject.map(([type]): [string, string] => [type, next()]);
  return { ...first, subject, dnsNames: first.dnsNames.map(next), ipAddresses: first.ipAddresses.map(next) };
}

/** Adds a definition for each value, and for the keys and CAs that are in no object. Returns what is wrong, by name. */
export function defineCertificates(
  values: PemValue[],
  toTemplate: ToTemplate,
  definitions: Definitions,
): Map<string, string> {
  const problems = new Map<string, string>();
  const keyNames = new Map<string, string>();
  const certificates = values.filter(({ texts }) => has(texts[0], "CERTIFICATE"));
  for (const {
    name,
    texts: [pem = ""],
  } of values.filter((value) => !certificates.includes(value))) {
    const encoding = Object.entries(encodings).find(([label]) => has(pem, label))?.[1];
    const key = encoding && createPublicKey(createPrivateKey(pem));
    const definition = key && describeKey(key, encoding);
    if (definition) definitions[name] = definition;
    if (definition) keyNames.set(idOf(key), name);
    else problems.set(name, "is a kind of key that a cluster cannot make; use an RSA, ECDSA or Ed25519 key");
  }

  const hiddenCas = new Map<string, string>();
  const checkers = new Map(certificates.map(({ name, texts }) => [name, new X509Certificate(texts[0] ?? "")]));
  for (const { name, texts } of certificates) {
    const all = texts.map((pem) => new x509.X509Certificate(pem));
    const [own, repeat] = [new X509Certificate(texts[0] ?? ""), new X509Certificate(texts[1] ?? "")];
    const [authority, authorityAgain] = all.map((one) => one.getExtension(x509.AuthorityKeyIdentifierExtension)?.keyId);
    const [fields, keyDefinition] = [merge(all.map(fieldsOf), toTemplate), describeKey(own.publicKey)];
    const isSelfSigned = own.verify(own.publicKey);
    if (own.publicKey.equals(repeat.publicKey) || (authority !== undefined && authority === authorityAgain)) {
      problems.set(
        name,
        "is a new certificate for a key, or from a CA, that the chart was given; give the chart the certificate too",
      );
      continue;
    }
    const signer = [...checkers].find(([other, { publicKey }]) => other !== name && own.verify(publicKey))?.[0];
    const hiddenCa = (): string | undefined => {
      const id = authority ?? own.issuer;
      const asCa = (one: x509.X509Certificate): Omit<CertificateDefinition, "key"> => ({
        ...fieldsOf(one),
        subject: partsOf(one.issuerName),
        dnsNames: [],
        ipAddresses: [],
        isCa: true,
        keyUsages: caUsages,
      });
      const ca = hiddenCas.has(id) ? undefined : merge(all.map(asCa), toTemplate);
      if (ca) {
        hiddenCas.set(id, `${name}.ca`);
        definitions[`${name}.ca`] = { ...ca, key: `${name}.ca.key` };
        definitions[`${name}.ca.key`] = caKey;
      }
      return hiddenCas.get(id);
    };
    const issuer = isSelfSigned ? undefined : (signer ?? hiddenCa());
    if (!fields || !keyDefinition || (!isSelfSigned && !issuer)) {
      const advice = "only its names can hold a parameter, as a plain copy; use a profile";
      problems.set(name, `is a certificate whose names or lifetime differ between renders; ${advice}`);
      continue;
    }
    const key = keyNames.get(idOf(own.publicKey)) ?? `${name}.key`;
    keyNames.set(idOf(own.publicKey), key);
    definitions[key] ??= keyDefinition;
    definitions[name] = { ...fields, key, ...(issuer && { issuer }) };
  }
  return problems;
}
