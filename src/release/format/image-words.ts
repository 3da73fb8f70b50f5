// An image inside a longer text, such as an argument or a configuration file.

/** A word has all the characters of an image reference, so no part of a longer name is taken for an image. */
export const wordPattern = /\w(?:[\w./:@-]*\w)?/g;

export const replaceWords = (text: string, replacementOf: (word: string) => string | undefined): string =>
  text.replaceAll(wordPattern, (word) => replacementOf(word) ?? word);

export const repositoryOf = (image: string): string => image.replace(/@.*/, "").replace(/:[^/:]*$/, "");

/** A pinned image is the same with its tag and without. */
export const withoutPinnedTag = (image: string): string => image.replace(/:[\w.-]+@/, "@");
