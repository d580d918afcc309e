/** Finds what can be acted on, and describes it. */
import { getRole } from "dom-accessibility-api";
import { clip } from "../internal";
import { type Element as Described, MAX_ELEMENTS } from "../protocol.gen";
import { boxOf, clickPoint, focused, inViewport, isShown, labelsOf, lineage, parentOf, tidy, walk } from "./dom";
import { isField, isSecret, secretFields, textIn } from "./fields";
import { nameAll } from "./names";

const NATIVE = "a[href], button, input:not([type=hidden]), select, textarea, summary";
const WIDGET_ROLES = /^(button|link|checkbox|radio|switch|tab|menuitem.*|treeitem|option|combobox|slider)$/;

/** The element's role if it can be acted on, or else null. */
export function roleOf(element: Element): string | null {
  if (isField(element)) return "textbox";
  if (element instanceof HTMLSelectElement) return "select";
  if (element.matches(NATIVE)) return getRole(element) ?? "button";
  const declared = element.getAttribute("role") ?? "";
  if (WIDGET_ROLES.test(declared)) return declared;
  if (element instanceof HTMLLabelElement && element.control) return null;
  // Script can make anything clickable. The hand cursor is how a page tells its users so.
  const hand = (each: Element | null) => each !== null && getComputedStyle(each).cursor === "pointer";
  const clickable = element.hasAttribute("onclick") || (hand(element) && !hand(parentOf(element)));
  return clickable && element !== document.body && !element.closest(NATIVE) ? "button" : null;
}

/** Out of the viewport, or scrolled out of a list inside it. Scrolling can bring it back. */
function isOffscreen(element: Element): boolean {
  const rect = element.getBoundingClientRect();
  if (!inViewport(rect)) return true;
  return [...lineage(parentOf(element))].some((holder) => {
    if (holder === document.documentElement || holder === document.body) return false;
    if (!/auto|scroll/.test(getComputedStyle(holder).overflowY)) return false;
    const frame = holder.getBoundingClientRect();
    return rect.top >= frame.bottom || rect.bottom <= frame.top;
  });
}

export function isChecked(element: Element): boolean {
  return element.matches("input:checked, [aria-checked=true]");
}

function describe(name: string, element: Element, role: string, offscreen: boolean): Described {
  const tests: [Described["states"][number], boolean][] = [
    ["checked", isChecked(element)],
    ["selected", element.matches("[aria-selected=true]")],
    ["expanded", element.matches("[aria-expanded=true], details[open] > summary")],
    ["disabled", element.matches(":disabled, [aria-disabled=true]")],
    ["focused", element === focused()],
    ["editable", isField(element) && !element.hasAttribute("readonly")],
    ["secret", isSecret(element)],
    ["offscreen", offscreen],
  ];
  const list = element instanceof HTMLSelectElement ? element : null;
  const text = isField(element) && !isSecret(element) ? clip(textIn(element), 500) : null;
  return {
    name,
    role,
    box: boxOf([element, ...labelsOf(element)].find(isShown) ?? element),
    states: tests.filter(([, holds]) => holds).map(([state]) => state),
    value: list ? tidy(list.selectedOptions[0]?.label) : text,
    options: [...(list?.options ?? [])].slice(0, 300).map((option) => clip(tidy(option.label), 200)),
    href: element instanceof HTMLAnchorElement && element.href ? clip(element.href, 2000) : null,
  };
}

export type Listing = { named: Map<string, Element>; elements: Described[]; omitted: number };

/** What is on screen and not covered, then as much of the rest as the limit allows, in document order. */
export function listElements(): Listing {
  const found: { element: Element; role: string; offscreen: boolean }[] = [];
  for (const element of walk(document)) {
    if (!(element instanceof Element) || ![element, ...labelsOf(element)].some(isShown)) continue;
    const role = roleOf(element);
    if (!role) continue;
    if (clickPoint(element)) found.push({ element, role, offscreen: false });
    else if (isOffscreen(element)) found.push({ element, role, offscreen: true });
  }
  const kept = new Set(found.toSorted((a, b) => +a.offscreen - +b.offscreen).slice(0, MAX_ELEMENTS));
  const listed = found.filter((each) => kept.has(each));
  const named = nameAll(new Map(listed.map(({ element, role }) => [element, role])), secretFields());
  const names = [...named.keys()];
  return {
    named,
    elements: listed.map((each, index) => describe(names[index] ?? "", each.element, each.role, each.offscreen)),
    omitted: found.length - listed.length,
  };
}
