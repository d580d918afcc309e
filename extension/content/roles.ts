/** Which elements can be acted on, and as what. */
import { getRole } from "dom-accessibility-api";
import { closest, faceOf, inViewport, isShown, lineage, NATIVE_CONTROLS, parentOf, shadowOf } from "./dom";
import { isField } from "./fields";
import { canScroll } from "./scrolling";

const WIDGET_ROLES = /^(button|link|checkbox|radio|switch|tab|menuitem.*|treeitem|option|combobox|slider|spinbutton)$/;
/** These hold other elements, and input anywhere inside them counts. */
export const CONTAINERS = ["list", "dropzone", "draggable"];

/** The role that an element's listeners suggest. Only the debugger sees those: see `background/listeners.ts`. */
const listening = new WeakMap<Element, string>();
const hoverSelectors = new WeakMap<CSSStyleSheet, { rules: number; selectors: string[] }>();

export function hearProbe(root: EventTarget = window): void {
  root.addEventListener("backseat-listens", noteListener, true);
}

function noteListener(event: Event): void {
  const [element] = event.composedPath();
  const role = ["button", "menu", "dropzone"].find((each) => each === (event as CustomEvent).detail);
  if (!(element instanceof Element && role)) return;
  listening.set(element, role);
  // From outside a closed shadow root the event seems to be its host's. It is still on its way in.
  const shadow = shadowOf(element);
  if (shadow?.mode === "closed") hearProbe(shadow);
}

/** The role that the page's markup gives it. */
export function declaredRole(element: Element): string | null {
  if (isField(element)) return "textbox";
  if (element instanceof HTMLSelectElement) return "select";
  if (element.matches("input[type=file]")) return "file";
  if (element.matches(NATIVE_CONTROLS)) return getRole(element) ?? "button";
  const declared = element.getAttribute("role") ?? "";
  return WIDGET_ROLES.test(declared) ? declared : null;
}

function evidentRole(element: Element): string | null {
  const declared = declaredRole(element);
  if (declared || element === document.body || element === document.documentElement) return declared;
  if (element instanceof HTMLLabelElement && element.control) return null;
  if (element instanceof HTMLCanvasElement) return "canvas";
  if (element.getAttribute("draggable") === "true") return "draggable";
  // Script can make anything clickable. The hand cursor is how a page tells its users so.
  const hand = (each: Element | null) => each !== null && getComputedStyle(each).cursor === "pointer";
  const clickable = element.hasAttribute("onclick") || (hand(element) && !hand(parentOf(element)));
  if (clickable) return closest(element, NATIVE_CONTROLS) ? null : "button";
  if (listening.get(element) === "dropzone" && !fillsTheView(element)) return "dropzone";
  const scrolls = element.clientHeight > 40 && canScroll(element) && inViewport(element.getBoundingClientRect());
  return scrolls ? "list" : null;
}

function fillsTheView(element: Element): boolean {
  const { width, height } = element.getBoundingClientRect();
  return window === top && width * height > 0.5 * innerWidth * innerHeight;
}

/** The `X` of every rule like `X:hover Y { display: … }`. */
function selectorsThatReveal(rules: CSSRuleList): string[] {
  return [...rules].flatMap((rule) => {
    if (!(rule instanceof CSSStyleRule))
      return rule instanceof CSSGroupingRule ? selectorsThatReveal(rule.cssRules) : [];
    if (!rule.selectorText.includes(":hover") || !(rule.style.display || rule.style.visibility)) return [];
    return rule.selectorText.split(",").flatMap((selector) => /^([^()]+):hover\s+\S/.exec(selector)?.[1] ?? []);
  });
}

function hoverTriggers(): Set<Element> {
  const selectors = [...document.styleSheets].flatMap((sheet) => {
    try {
      const rules = sheet.cssRules.length;
      if (hoverSelectors.get(sheet)?.rules !== rules)
        hoverSelectors.set(sheet, { rules, selectors: selectorsThatReveal(sheet.cssRules) });
      return hoverSelectors.get(sheet)?.selectors ?? [];
    } catch {
      return []; // a sheet from another origin cannot be read
    }
  });
  const valid = selectors.filter((selector) => CSS.supports(`selector(${selector})`));
  return new Set(valid.length > 0 ? document.querySelectorAll(valid.join()) : []);
}

/** It opens a menu, is a short stop for the Tab key, or is an icon with a tooltip. */
function looksMeantForUse(element: Element): boolean {
  if (element.matches("[aria-haspopup]:not([aria-haspopup=false])")) return true;
  if (element.matches("[tabindex='0']:not(iframe, pre)")) return (element.textContent ?? "").length <= 60;
  return element.matches("[title]:has(> svg)") && !element.textContent?.trim();
}

/** Like items under one listener, which serves them all. */
function delegatedItems(holder: Element): Element[] {
  const items = [...holder.children].filter(isShown);
  const alike = items.every((item) => item.localName === items[0]?.localName && item.textContent?.trim());
  return items.length > 1 && alike && holder.matches("ul, ol, tbody, menu, nav, [role=list], [role=listbox]")
    ? items
    : [];
}

/**
 * The role of every shown element that can be acted on, in document order.
 *
 * A listener is weak evidence: most are on containers, for the sake of what is inside. So an element that has
 * nothing else to go by counts only if no other control is around it or, unless it is a row, inside it.
 */
export function findControls(all: Element[]): Map<Element, string> {
  const triggers = hoverTriggers();
  const roles = new Map<Element, string>();
  const doubtful = new Map<Element, string>();
  for (const element of all) {
    if (!faceOf(element)) continue;
    const role = evidentRole(element);
    const guess = listening.get(element) ?? (triggers.has(element) ? "menu" : looksMeantForUse(element) && "button");
    // A custom element that declares a role, and the native control inside it, are one thing.
    const host = (element.getRootNode() as Partial<ShadowRoot>).host;
    if (role && host && roles.get(host) === role && declaredRole(host)) continue;
    if (role) roles.set(element, role);
    else if (guess && !element.matches("html, body, label, form")) doubtful.set(element, guess);
  }
  if (doubtful.size === 0) return roles;

  const holders = new Set<Element>();
  for (const control of [...roles.keys(), ...doubtful.keys()]) {
    for (let holder = parentOf(control); holder && !holders.has(holder); holder = parentOf(holder)) holders.add(holder);
  }
  const controls = new Set(roles.keys().filter((each) => !CONTAINERS.includes(roles.get(each) ?? "")));
  for (const [element, role] of doubtful) {
    if (lineage(element).some((holder) => controls.has(holder))) continue;
    if (holders.has(element) && !(role === "button" && element.matches("tr, li, article, [role=row]"))) continue;
    const items = delegatedItems(element);
    for (const each of items.length > 0 || fillsTheView(element) ? items : [element]) roles.set(each, role);
  }
  return new Map(all.filter((element) => roles.has(element)).map((element) => [element, roles.get(element) ?? ""]));
}
