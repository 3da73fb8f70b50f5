// Tells the user what looks like an image and was not pinned, and how to settle it.
import { objectKey, refOf, type KubeObject } from "../../api/object.ts";
import { truncate } from "../../api/text.ts";
import type { Field, Find } from "./image-search.ts";

/** How the user says that a text is an image, and that it is not. */
export type Remedies = { include: string; ignore: string };

export const platformRemedies: Remedies = { include: "add it to images.include", ignore: "add it to images.ignore" };
export const componentRemedies: Remedies = {
  include: "list it in the component's image-references",
  ignore: "pass it to --ignore-image",
};

export function describeField(body: KubeObject, { path }: Field): string {
  const steps = path.map((key) => (/^\d+$/.test(key) ? `[${key}]` : /^[\w-]+$/.test(key) ? `.${key}` : `["${key}"]`));
  return `${objectKey(refOf(body))}: ${steps.join("").slice(1)}`;
}

/** `absence` is the registry's answer about an image that was sure. Nothing of a Secret's value is shown. */
export function describeFind({ verdict, image }: Find, { include, ignore }: Remedies, absence = ""): string {
  const text = truncate(image, 300);
  const otherwise = `If it is not an image, ${ignore}`;
  const inSecret = "holds what looks like an image, and was not pinned";
  return {
    Sure: `${text} was not pinned: ${absence}. Correct it, or log in to its registry. ${otherwise}`,
    Likely: `${text} looks like an image, and was not pinned. To pin it, ${include}. ${otherwise}`,
    Untagged: `${text} looks like an image with no tag, and was not pinned. To pin it, give it a tag. ${otherwise}`,
    Split: `${text} is split over several fields, so it cannot be pinned. Put it in one field, or to have it only copied, ${include}. ${otherwise}`,
    Parameter: `${text} depends on a cluster's value, so it cannot be pinned. Write the image out, or ${ignore}`,
    Secret: `${inSecret}. To pin it, ${include}. ${otherwise}`,
    Base64: `${inSecret}: in base64 it cannot be pointed at a copy. Move it to stringData and ${include}. ${otherwise}`,
  }[verdict];
}
