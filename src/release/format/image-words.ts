// An image inside a longer text, such as an argument or a configuration file.

/**
 * A word has all the characters of an image reference, so no part of a longer name is taken for an image. A scheme that
 * says that an image follows is a word of its own.
 */
export const wordPattern = /(?:docker|oci):\/\/|\w(?:[\w./:@-]*\w)?/g;

/** The scheme that `text` ends in, or nothing. */
export const schemeAtEnd = (text: string): string => /(?:docker|oci):\/\/$/.exec(text)?.[0] ?? "";

export const replaceWords = (text: string, replacementOf: (word: string) => string | undefined): string =>
  text.replaceAll(wordPattern, (word) => replacementOf(word) ?? word);

export const repositoryOf = (image: string): string => image.replace(/@.*/, "").replace(/:[^/:]*$/, "");

/** A pinned image is the same with its tag and without. */
export const withoutPinnedTag = (image: string): string => image.replace(/:[\w.-]+@/, "@");
