/** Text fields: which elements take text, what they hold, and which of them are secret. */
import { SECRET_FIELDS } from "../internal";
import { walk } from "./dom";

const NOT_TEXT = ["button", "checkbox", "color", "file", "hidden", "image", "radio", "range", "reset", "submit"];

export function isField(element: Element | null): element is HTMLElement {
  if (element instanceof HTMLInputElement) return !NOT_TEXT.includes(element.type);
  if (element instanceof HTMLTextAreaElement) return true;
  return element instanceof HTMLElement && element.isContentEditable && !element.parentElement?.isContentEditable;
}

export function textIn(field: HTMLElement): string {
  return field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement
    ? field.value
    : field.innerText.replace(/\n$/, "");
}

// A password stays secret after "show" has turned it into a plain text field.
const seenSecret = new WeakSet<Element>();

export function isSecret(element: Element): boolean {
  if (element instanceof HTMLInputElement && element.matches(SECRET_FIELDS)) seenSecret.add(element);
  return seenSecret.has(element);
}

export function secretFields(): HTMLInputElement[] {
  return [...walk(document)].filter((node) => node instanceof HTMLInputElement).filter(isSecret);
}
