export type Placement = { revision: number; nodeName: string };

/** Replaces the words that stand for where a pod, or a file, is installed. */
export function fillIn(text: string, { revision, nodeName }: Placement): string {
  const values: Record<string, string> = {
    REVISION: String(revision),
    NODE_NAME: nodeName,
    NODE_ENVVAR_NAME: nodeName.replaceAll(/[-.]/g, "_"),
  };
  return text.replaceAll(/REVISION|NODE_NAME|NODE_ENVVAR_NAME/g, (word) => values[word] ?? word);
}
