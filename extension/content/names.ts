/** Gives each element a name that a person would use, unique on its page. */
import { computeAccessibleName } from "dom-accessibility-api";
import { clip, tidy } from "../internal";
import { labelsOf, lineage, parentOf } from "./dom";
import { codeEditorOf, isField, type TextBox } from "./fields";
import { markedRow, type Row, tellApart } from "./rows";
import { steadyName } from "./steady";
import { shellOf } from "./surfaces";
import { textBesideButtons } from "./wording";

const MAX_NAME = 100;
const CONTROLS = "input, select, textarea, button, a[href]";
/** What comes and goes with the pointer or the focus, and is no part of a name. */
const POPUPS =
  "[role=listbox], [role=option], [role=menu], [role=tooltip], [role=status], [popover], datalist, label :is(ul, ol)";
const ICON =
  /(?:^|[\s#])(?:fa|bi|mdi|icon|glyphicon|octicon|lucide|ti|ri)-(?!solid|regular|light|fw|lg|sm|\dx|btn|button|only)([a-z][a-z-]*)|([a-z-]+?)(?:-icon\b|\.(?:svg|png))/i;
const PURPOSE =
  /\b(close|cancel|clear|delete|remove|trash|edit|add|search|menu|prev(ious)?|next|back|play|pause|settings|expand|collapse|up|down)\b/i;

export type Named = {
  element: Element;
  role: string;
  /** Its name before it was told from its twins. */
  plain: string;
  isTwin: boolean;
  row: Row | null;
};

/** Whether the element holds text that labels nothing, such as line numbers or announcements. */
function isAside(element: Element): boolean {
  return element.matches("[aria-live]") || (element.ariaHidden === "true" && element.childElementCount > 0);
}

/** Text that stands just before a field and reads as its label, though the page never tied the two. */
export function looseLabel(field: Element): string {
  for (const holder of lineage((field.role === "combobox" && shellOf(field)) || field).take(3)) {
    for (let node = holder.previousSibling; node; node = node.previousSibling) {
      if (node instanceof Element && node.matches(POPUPS)) continue;
      if (node instanceof Element && (node.matches(CONTROLS) || node.querySelector(CONTROLS))) return "";
      const shown = node instanceof HTMLElement && node.checkVisibility() && !isAside(node) ? node.innerText : "";
      const text = tidy(node instanceof Text ? node.data : shown);
      if (text) return text.length <= 40 ? text.replace(/\s*:$/, "") : "";
    }
  }
  return "";
}

/** The text of the nearest ancestor that has any. */
function nearbyText(element: Element): string {
  for (const holder of lineage(parentOf(element)).take(4)) {
    if (!(holder instanceof HTMLElement) || holder === document.body) break;
    const text = tidy(textBesideButtons(holder));
    if (text) return clip(text, 40);
  }
  return "";
}

/** The attributes by which a page's own authors tell what an element, or an icon inside it, is for. */
export function hintsOf(element: Element): string {
  const attributes = ["title", "alt", "id", "name", "class", "data-icon", "data-testid", "data-action", "data-method"];
  const icons = [...element.querySelectorAll("i, svg, use, img, span:empty")].slice(0, 6);
  const files = icons.map((icon) =>
    (icon.getAttribute("src") ?? icon.getAttribute("href") ?? icon.getAttribute("xlink:href"))
      ?.split("/")
      .at(-1)
      ?.slice(0, 60),
  );
  return tidy(
    [...[element, ...icons].flatMap((each) => attributes.map((name) => each.getAttribute(name))), ...files].join(" "),
  );
}

function iconName(element: Element): string {
  const title = tidy(
    element.querySelector("[title]")?.getAttribute("title") ?? element.querySelector("svg title")?.textContent,
  );
  const [, prefixed, suffixed] = ICON.exec(hintsOf(element)) ?? [];
  const words = hintsOf(element).replace(/(?<=[a-z])(?=[A-Z])|_/g, " ");
  const icon = prefixed ?? suffixed ?? PURPOSE.exec(words)?.[0].toLowerCase();
  return title || (icon ? `${icon.replaceAll("-", " ")} icon` : "");
}

/** Tidies a text, and drops the private code points with which icon fonts draw. */
export function legible(text: string | null): string {
  return tidy(text?.replace(/[\p{Co}\p{Cn}\u200b]/gu, "").replace(/\p{Cc}/gu, " "));
}

/** Styles by which the popups inside an element or its label count as hidden. */
function styleWithoutPopups(element: Element): typeof getComputedStyle {
  const hidden = { getPropertyValue: (property: string) => (property === "display" ? "none" : "") };
  return (each, pseudo) =>
    each.matches(POPUPS) && !each.contains(element) ? (hidden as CSSStyleDeclaration) : getComputedStyle(each, pseudo);
}

function hiddenCaption(element: Element): string {
  const captions = [...element.children].filter(
    (each) => each instanceof HTMLElement && each.ariaHidden !== "true" && !each.matches(`style, script, ${POPUPS}`),
  );
  const text = legible(captions.map((each) => each.textContent).join(" "));
  return /\p{L}/u.test(text) && text.length <= MAX_NAME ? text : "";
}

function accessibleName(element: Element, secrets: TextBox[]): string {
  if (element instanceof HTMLAreaElement) return legible(element.ariaLabel || element.alt || element.title);
  // Most links and buttons hold just their text, and the full computation is slow.
  const labelled =
    element.hasAttribute("aria-label") || element.hasAttribute("aria-labelledby") || labelsOf(element).length > 0;
  const text =
    !labelled && element.childElementCount === 0 && element.matches("a, button") && legible(element.textContent);
  if (text) return text;
  let name = legible(computeAccessibleName(element, { getComputedStyle: styleWithoutPopups(element) }));
  // A caption that shows only under the pointer names the icon at all times, and its tooltip never.
  if (!labelled && element.matches("a, button") && [legible(element.getAttribute("title")), ""].includes(name))
    name = hiddenCaption(element) || name;
  // An accessible name takes in the values of the fields inside the element or its label.
  const sources = [element, ...labelsOf(element), ...(element.ariaLabelledByElements ?? [])];
  for (const secret of secrets) {
    const inside = secret !== element && sources.some((source) => source.contains(secret));
    if (inside && secret.value) name = tidy(name.replaceAll(tidy(secret.value), ""));
  }
  return name;
}

/** The element's name while neither the pointer nor the focus is on it. */
export function plainName(element: Element, role: string, secrets: TextBox[]): string {
  return steadyName(element, () => currentName(element, role, secrets));
}

export function currentName(element: Element, role: string, secrets: TextBox[]): string {
  let name = accessibleName(element, secrets);
  const editor = element instanceof HTMLTextAreaElement && codeEditorOf(element);
  if (editor && !name) {
    // It usually stands in for a text area of the form, which has the label.
    const original = editor.previousElementSibling;
    return original instanceof HTMLTextAreaElement ? currentName(original, role, secrets) : looseLabel(editor) || role;
  }
  if (isField(element) || ["select", "file", "slider"].includes(role)) {
    const placeholder = ["placeholder", "aria-placeholder", "data-placeholder"]
      .map((each) => element.getAttribute(each))
      .find(Boolean);
    name ||= tidy(placeholder) || looseLabel(element) || tidy(element.getAttribute("name"));
  } else if (element instanceof HTMLInputElement) {
    name ||= nearbyText(element);
  } else if (role !== "list") {
    name ||=
      legible(element instanceof HTMLElement ? textBesideButtons(element) : element.textContent) || iconName(element);
  }
  return clip(name || role, MAX_NAME);
}

export function nameAll(roles: Map<Element, string>, secrets: TextBox[]): Map<string, Named> {
  const all = [...roles].map(([element, role]) => ({ element, role, plain: plainName(element, role, secrets) }));
  const groups = Map.groupBy(all, ({ plain }) => plain);
  const rows = new Map<Element, { row: Row; label: string }>();
  for (const twins of groups.values().filter((group) => group.length > 1)) {
    const elements = twins.map(({ element }) => element);
    for (const [index, told] of tellApart(elements).entries()) rows.set(elements[index] as Element, told);
  }
  const named = new Map<string, Named>();
  for (const each of all) {
    const told = rows.get(each.element);
    const stem = told?.label ? `${each.plain} (${told.label})` : each.plain;
    let name = stem;
    for (let count = 2; named.has(name) || (name !== each.plain && groups.has(name)); count++)
      name = `${stem} (${count})`;
    named.set(name, { ...each, isTwin: told !== undefined, row: told?.row ?? markedRow(each.element) });
  }
  return named;
}
