// Takes, issues and renews certificates. Keys are never changed, so a CA whose key is known is renewed with no effect on
// what it signed. Any other is replaced in stages: the new CA joins each bundle, and only then signs what servers present.
import { isIP } from "node:net";
import { indexBy } from "../../api/group-by.ts";
import { shortHash } from "../../api/hash.ts";
import type { Definition, Definitions } from "../../release/values/definitions.ts";
import type { Entry } from "./generated-state.ts";
import type { LiveValues } from "./live-values.ts";
import { certificatesIn, expiryOf, hasKey, hasNames, isCertificate, isSignedBy, renewalOf, subjectOf } from "./pem.ts";
import type { CertificateFields } from "./x509.ts";

type CertificateDefinition = Extract<Definition, { type: "certificate" }>;

export type CertificateContext = {
  definitions: Definitions;
  /** Changed in place. */
  entries: Map<string, Entry>;
  live: LiveValues;
  now: number;
  /** Fills in a template. */
  fill: (template: string) => string;
  keyOf: (name: string) => string;
};

const minuteMs = 60_000;
/** For a new bundle to reach the API servers' caches and the pods that mount it. */
const propagationMs = 5 * minuteMs;
const dayMs = 24 * 60 * minuteMs;

/** Gives each certificate's value, and when to look again. */
export async function settleCertificates(
  context: CertificateContext,
): Promise<{ values: Record<string, string>; renewAt: number | undefined }> {
  const all: Certificate[] = [];
  const defined = Object.entries(context.definitions).flatMap(([name, definition]) =>
    definition.type === "certificate" ? { name, definition } : [],
  );
  const byIssuer = indexBy(defined, ({ definition }) => definition.issuer);
  // An issuer comes before what it signs.
  const add = (issuer?: Certificate): void => {
    for (const { name, definition } of byIssuer.get(issuer?.name) ?? []) {
      const certificate = new Certificate(name, definition, issuer, context);
      all.push(certificate);
      add(certificate);
    }
  };
  add();
  for (const certificate of all) await certificate.load();
  for (const certificate of all) await certificate.settle();
  const times = all.flatMap((certificate) => certificate.nextChanges()).filter((time) => time > context.now);
  return {
    values: Object.fromEntries(all.map((certificate) => [certificate.name, certificate.value()])),
    renewAt: times.length > 0 ? Math.min(...times) : undefined,
  };
}

class Certificate {
  readonly name: string;
  readonly #definition: CertificateDefinition;
  readonly #issuer: Certificate | undefined;
  readonly #context: CertificateContext;
  readonly #signed: Certificate[] = [];
  readonly #fields: CertificateFields;
  readonly #inputs: string;
  readonly #key: string;
  readonly #id: string;

  constructor(
    name: string,
    definition: CertificateDefinition,
    issuer: Certificate | undefined,
    context: CertificateContext,
  ) {
    const { fill } = context;
    const { isCa, keyUsages, extendedKeyUsages } = definition;
    const subject = definition.subject.map(([type, text]): [string, string] => [type, fill(text)]);
    const [dnsNames, ipAddresses] = [definition.dnsNames.map(fill), definition.ipAddresses.map(fill)];
    const invalid = definition.ipAddresses.find((text) => !isIP(fill(text)));
    if (invalid !== undefined) throw new Error(`the certificate ${name} needs an IP address in ${invalid}`);
    // A client written in Go refuses the whole certificate if one of its names is not ASCII.
    const foreign = definition.dnsNames.find((text) => /\P{ASCII}/u.test(fill(text)));
    if (foreign !== undefined)
      throw new Error(`the certificate ${name} needs an ASCII name in ${foreign}; write it in its xn-- form`);
    this.name = name;
    this.#definition = definition;
    this.#issuer = issuer;
    this.#context = context;
    this.#fields = { subject, dnsNames: dnsNames.filter(Boolean), ipAddresses, isCa, keyUsages, extendedKeyUsages };
    this.#inputs = shortHash(this.#fields);
    this.#key = context.keyOf(definition.key);
    this.#id = `certificate ${name}`;
    if (issuer) issuer.#signed.push(this);
  }

  get #entry(): Entry | undefined {
    return this.#context.entries.get(this.#id);
  }

  /** Takes the cluster's certificate if none is stored. */
  async load(): Promise<void> {
    const { entries, live, now } = this.#context;
    if (this.#entry) return;
    const found = (await live.readingsOf(this.name)).flatMap(({ value }) =>
      value && isCertificate(value) ? value : [],
    );
    const [value] = found;
    if (value === undefined) return;
    // One that is due waits a little, since renewing it may restart pods, and an install must not.
    const renewAt = Math.max(renewalOf(value), now + Math.min(dayMs, Math.floor((expiryOf(value) - now) / 2)));
    const inputs = hasNames(value, this.#fields).every(Boolean) ? this.#inputs : "";
    entries.set(this.#id, { since: now, value, inputs, renewAt });
  }

  async settle(): Promise<void> {
    await this.#followRotation();
    this.#restoreEarlier();
    if (this.#needsIssuing() && !this.#mustWait()) await this.#issue();
  }

  /** The certificate, with those that it replaces. */
  value(): string {
    const { value = "", replaced = [] } = this.#entry ?? {};
    // A server presents the first one.
    const presentsOld = this.#signed.length === 0 && !this.#isTrusted();
    return (presentsOld ? [...replaced, value] : [value, ...replaced]).join("");
  }

  nextChanges(): number[] {
    const { value, renewAt = 0, replaced = [], trustedAt = this.#context.now + minuteMs } = this.#entry ?? {};
    return [renewAt, ...(value ? [expiryOf(value)] : []), ...replaced.flatMap((old) => [expiryOf(old), trustedAt])];
  }

  #isTrusted(): boolean {
    const { replaced, trustedAt = Infinity } = this.#entry ?? {};
    return (!replaced || trustedAt <= this.#context.now) && (!this.#issuer || this.#issuer.#isTrusted());
  }

  /** Time alone is not enough for the next stage: a pause or a failure may have kept the new bundle from being written. */
  async #followRotation(): Promise<void> {
    const { entries, live, now } = this.#context;
    if (!this.#entry?.replaced) return;
    const { replaced: before, trustedAt: known, ...entry } = this.#entry;
    const replaced = before.filter((old) => expiryOf(old) > now);
    if (replaced.length === 0) return void entries.set(this.#id, entry);
    const isEverywhere = async (): Promise<boolean> =>
      (await live.readingsOf(this.name)).every(({ value, text }) => (value ?? text).includes(entry.value.trim()));
    const trustedAt = known ?? ((await isEverywhere()) ? now + propagationMs : undefined);
    entries.set(this.#id, { ...entry, replaced, ...(trustedAt !== undefined && { trustedAt }) });
  }

  /** Going back to earlier names gives the certificate that they had. */
  #restoreEarlier(): void {
    const { entries } = this.#context;
    const [current, earlier] = [this.#entry, entries.get(`${this.#id} ${this.#inputs}`)];
    if (!current || !earlier || current.inputs === this.#inputs || !this.#isChained(earlier.value)) return;
    entries.delete(`${this.#id} ${this.#inputs}`);
    entries.set(`${this.#id} ${current.inputs}`, current).set(this.#id, earlier);
  }

  /** A CA that is in no manifest could not be taken from the cluster, and nobody checks against it. */
  #isChained(pem: string): boolean {
    const issuer = this.#issuer;
    if (!issuer || this.#context.live.placesOf(issuer.name).length === 0) return true;
    return isSignedBy(pem, issuer.#entry?.value ?? "");
  }

  #needsIssuing(): boolean {
    const { live, now } = this.#context;
    const { value, inputs, renewAt = 0 } = this.#entry ?? {};
    if (value === undefined || inputs !== this.#inputs || renewAt <= now || !this.#isChained(value)) return true;
    // Helm keeps no CA's key. The one that was made in its place is first used when something has to be signed.
    const needsKey = live.placesOf(this.#definition.key).length > 0 || this.#signed.some((one) => one.#needsIssuing());
    return needsKey && !hasKey(value, this.#key);
  }

  /** Whether clients would refuse a new certificate, while they still have a use for the present one. */
  #mustWait(): boolean {
    const [issuer, value] = [this.#issuer, this.#entry?.value];
    if (!issuer || !value || this.#signed.length > 0 || issuer.#isTrusted()) return false;
    return this.#stillServes(value) && isSignedBy(value, issuer.value());
  }

  #stillServes(pem: string): boolean {
    const names = hasNames(pem, this.#fields);
    return expiryOf(pem) > this.#context.now && hasKey(pem, this.#key) && (names.length === 0 || names.includes(true));
  }

  async #issue(): Promise<void> {
    const { entries, now } = this.#context;
    const [old, issuer, key] = [this.#entry, this.#issuer, this.#key];
    const lifetimeMs = this.#definition.lifetimeSeconds * 1000;
    // Other machines' clocks may be behind.
    const notBefore = now - Math.min(5 * minuteMs, lifetimeMs / 10);
    const renews = old && hasKey(old.value, key) ? certificatesIn(old.value)[0] : undefined;
    const { signCertificate } = await import("./x509.ts");
    const value = await signCertificate({
      ...this.#fields,
      key,
      notBefore,
      notAfter: notBefore + lifetimeMs,
      issuer: issuer && { cert: certificatesIn(issuer.#entry?.value ?? "")[0] ?? "", key: issuer.#key },
      renews,
    });
    const entry: Entry = { since: now, value, inputs: this.#inputs, renewAt: renewalOf(value) };
    if (old && issuer && this.#signed.length === 0 && old.inputs && old.inputs !== this.#inputs)
      entries.set(`${this.#id} ${old.inputs}`, old);
    entries.set(this.#id, { ...old, ...entry });
    if (!old || !this.#isReplacedInStages(old.value, renews, value)) return;
    // The one in use comes first.
    const [added, earlier] = [certificatesIn(old.value), old.replaced ?? []];
    const all = (old.trustedAt ?? Infinity) <= now ? [...added, ...earlier] : [...earlier, ...added];
    const replaced = all.filter((one) => expiryOf(one) > now);
    entries.set(this.#id, { ...entry, ...(replaced.length > 0 && { replaced }) });
  }

  #isReplacedInStages(old: string, renews: string | undefined, value: string): boolean {
    if (this.#signed.length > 0) return !renews || subjectOf(renews) !== subjectOf(value);
    // A certificate that signs itself, and is in a second place, is its own bundle there.
    return !this.#issuer && this.#context.live.placesOf(this.name).length > 1 && this.#stillServes(old);
  }
}
