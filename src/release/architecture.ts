/** This machine's, in Go's spelling, which images and update services use. */
export function ownArchitecture(): string {
  const goNames: Record<string, string> = { x64: "amd64", ia32: "386", ppc64: "ppc64le" };
  return goNames[process.arch] ?? process.arch;
}
