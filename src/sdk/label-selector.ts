const requirementPattern = /^(!?)\s*([\w./-]+)\s*(?:(==?|!=)\s*([\w.-]*)|\s(in|notin)\s*\(([^)]*)\))?$/;

/** Whether the selector has at least one requirement, and each can be parsed. */
export function isLabelSelector(selector: string): boolean {
  return selector.split(/,(?![^(]*\))/).every((requirement) => {
    const [, not, key, comparison, , membership] = requirementPattern.exec(requirement.trim()) ?? [];
    return key && !(not && (comparison ?? membership));
  });
}

/** Whether the labels match a selector. A selector that cannot be parsed matches nothing. */
export function matchesLabels(selector: string, labels: Record<string, string> = {}): boolean {
  const requirements = selector.match(/(?:[^,(]|\([^)]*\))+/g) ?? [];
  return requirements.every((requirement) => {
    const [, not, key, comparison, value, membership, list] = requirementPattern.exec(requirement.trim()) ?? [];
    if (!key) return false;
    const actual = Object.hasOwn(labels, key) ? labels[key] : undefined;
    if (comparison) return (actual === value) === (comparison !== "!=");
    if (membership) return (list ?? "").split(",").some((item) => item.trim() === actual) === (membership === "in");
    return (actual === undefined) === (not === "!");
  });
}
