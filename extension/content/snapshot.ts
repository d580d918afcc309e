/** What a document says and holds at one moment. It can still be read after the page has replaced its nodes. */
import { tidy } from "../internal";
import { documentVersion } from "./changes";
import { focused, nodesIn, parentOf, showsText } from "./dom";
import { isField } from "./fields";

const VALUED =
  "input, select, textarea, [contenteditable], [aria-checked], [aria-selected], [aria-current], [aria-valuenow], .selected";
/** The attributes that say which record an element stands for, or where it sends. */
const REFERENCES = /^(href|action|formaction|data-([\w-]+-)?(id|key|url)|hx-(get|post|put|patch|delete))$/;
/** A picture with both sides this long may be the record itself. */
const PICTURE_PIXELS = 100;

export type Line = { text: string; holder: Element };
/** An element's parent, how many lines come before it, and the addresses and ids in its attributes. */
type Place = { parent: Element | null; position: number; references: string };
type Content = {
  version: number;
  lines: Line[];
  places: Map<Element, Place>;
  valued: Element[];
};

export type Snapshot = Content & {
  address: string;
  values: Map<Element, string>;
  focus: Element | null;
  scroll: string;
  at: number;
};

function showsStaticText(holder: Element): boolean {
  return !(holder instanceof HTMLElement && holder.isContentEditable) && showsText(holder);
}

/** Describes a large picture as a line of text. Its query is left out, since that is often an expiring signature. */
function pictureIn(element: Element): string | null {
  if (!(element instanceof HTMLImageElement) || Math.min(element.width, element.height) < PICTURE_PIXELS) return null;
  const file = element.src.replace(/\?.*/s, "").slice(-60);
  return showsStaticText(element) ? tidy(`${element.alt} (picture ${file})`) : null;
}

function referencesOf(element: Element): string {
  const isSender = element.matches("button[name]");
  const names = element.getAttributeNames().filter((name) => REFERENCES.test(name) || (isSender && name === "value"));
  return names.map((name) => element.getAttribute(name)).join(" ");
}

function readContent(version: number): Content {
  const root = document.body ?? document.documentElement;
  const places = new Map<Element, Place>([[root, { parent: null, position: 0, references: "" }]]);
  const content: Content = { version, lines: [], places, valued: [] };
  for (const node of nodesIn(root)) {
    const parent = parentOf(node);
    if (node instanceof Element) {
      content.places.set(node, { parent, position: content.lines.length, references: referencesOf(node) });
      if (node.matches(VALUED)) content.valued.push(node);
      const picture = pictureIn(node);
      if (picture) content.lines.push({ text: picture, holder: node });
    } else if (parent && /\S/.test(node.textContent ?? "") && showsStaticText(parent)) {
      content.lines.push({ text: tidy(node.textContent), holder: parent });
    }
  }
  return content;
}

/** Returns what the element holds. Empty for a field with no text, and for what is neither ticked nor chosen. */
function valueIn(element: Element): string {
  if (element instanceof HTMLSelectElement) return [...element.selectedOptions].map(({ value }) => value).join("\n");
  if (element instanceof HTMLInputElement && element.matches("[type=checkbox], [type=radio]"))
    return element.checked ? element.value : "";
  if (element.matches("[type=submit], [type=button], [type=reset]")) return "";
  if (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement) return element.value;
  const isOn = element.matches("[aria-checked=true], [aria-selected=true], [aria-current]:not([aria-current=false])");
  if (isOn || element.matches(".selected")) return "chosen";
  return isField(element) ? tidy(element.textContent) : (element.ariaValueNow ?? "");
}

/** Takes a snapshot of the document. The texts of `earlier` are reused if the document has not changed since. */
export function takeSnapshot(earlier: Snapshot | null = null): Snapshot {
  const version = documentVersion();
  // A fragment shows and hides parts through `:target`, which changes no node.
  const content = earlier?.version === version && earlier.address === location.href ? earlier : readContent(version);
  return {
    ...content,
    address: location.href,
    values: new Map(content.valued.map((each) => [each, valueIn(each)])),
    focus: focused(),
    scroll: `${scrollX},${scrollY}`,
    at: Date.now(),
  };
}

/** The element and its ancestors, as they were. */
export function lineageIn({ places }: Snapshot, start: Element): Element[] {
  const found: Element[] = [];
  for (let each: Element | null | undefined = start; each && places.has(each); each = places.get(each)?.parent)
    found.push(each);
  return found;
}
