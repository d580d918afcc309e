/** Which elements can be acted on, and as what. */
import { getRole } from "dom-accessibility-api";
import { closest, inViewport, isShown, lineage, NATIVE_CONTROLS, parentOf, shadowOf } from "./dom";
import { CODE_EDITORS, isField } from "./fields";
import { canScroll } from "./scrolling";
import { faceOf } from "./surfaces";
import { ownContent } from "./wording";

const WIDGET_ROLES = /^(button|link|checkbox|radio|switch|tab|menuitem.*|treeitem|option|combobox|slider|spinbutton)$/;
/** The roles of elements that hold others. Input anywhere inside them counts. */
export const CONTAINERS = ["list", "dropzone", "draggable"];
/** An element that holds more controls than this is a part of the page, and no card. */
const CARD_CONTROLS = 5;

/** What each element's listeners suggest, its role first. Only the debugger sees them: see `background/listeners.ts`. */
const listening = new WeakMap<Element, string[]>();
/** A hover rule: the selector `whole` shows something while the pointer is on `trigger`. */
type Revealing = { trigger: string; whole: string };
const hoverSelectors = new WeakMap<CSSStyleSheet, { rules: number; selectors: Revealing[] }>();

export function listensFor(element: Element, gesture: "hover" | "double"): boolean {
  return listening.get(element)?.includes(gesture === "hover" ? "menu" : gesture) ?? false;
}

export function hearProbe(root: EventTarget = window): void {
  root.addEventListener("backseat-listens", noteListener, true);
}

function noteListener(event: Event): void {
  const [element] = event.composedPath();
  const kinds = String((event as CustomEvent).detail).split(" ");
  if (!(element instanceof Element && ["button", "menu", "dropzone"].includes(kinds[0] ?? ""))) return;
  listening.set(element, kinds);
  // From outside a closed shadow root the event seems to be its host's. It is still on its way in.
  const shadow = shadowOf(element);
  if (shadow?.mode === "closed") hearProbe(shadow);
}

/** The role that the page's markup gives it. */
export function declaredRole(element: Element): string | null {
  if (isField(element)) return "textbox";
  if (element instanceof HTMLSelectElement) return "select";
  if (element.matches("input[type=file]")) return "file";
  if (element instanceof HTMLAreaElement) return element.href ? "link" : null;
  if (element.matches(NATIVE_CONTROLS)) return getRole(element) ?? "button";
  const declared = element.getAttribute("role")?.split(" ")[0] ?? "";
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
  if (listening.get(element)?.[0] === "dropzone" && !fillsTheView(element)) return "dropzone";
  const scrolls = element.clientHeight > 40 && canScroll(element) && inViewport(element.getBoundingClientRect());
  return scrolls ? "list" : null;
}

function fillsTheView(element: Element): boolean {
  const { width, height } = element.getBoundingClientRect();
  return window === top && width * height > 0.5 * innerWidth * innerHeight;
}

/** Finds every rule like `X:hover Y { display: … }`. */
function selectorsThatReveal(rules: CSSRuleList): Revealing[] {
  return [...rules].flatMap((rule) => {
    if (!(rule instanceof CSSStyleRule))
      return rule instanceof CSSGroupingRule ? selectorsThatReveal(rule.cssRules) : [];
    if (!rule.selectorText.includes(":hover") || !(rule.style.display || rule.style.visibility)) return [];
    return rule.selectorText.split(",").flatMap((whole) => {
      const trigger = /^([^()]+):hover\s+\S/.exec(whole)?.[1];
      const isValid = [trigger, whole].every((each) => CSS.supports(`selector(${each})`));
      return trigger && isValid ? { trigger, whole } : [];
    });
  });
}

export function revealingSelectors(): Revealing[] {
  return [...document.styleSheets].flatMap((sheet) => {
    try {
      const rules = sheet.cssRules.length;
      if (hoverSelectors.get(sheet)?.rules !== rules)
        hoverSelectors.set(sheet, { rules, selectors: selectorsThatReveal(sheet.cssRules) });
      return hoverSelectors.get(sheet)?.selectors ?? [];
    } catch {
      return []; // a sheet from another origin cannot be read
    }
  });
}

function hoverTriggers(): Set<Element> {
  const triggers = revealingSelectors().map(({ trigger }) => trigger);
  return new Set(triggers.length > 0 ? document.querySelectorAll(triggers.join()) : []);
}

/** Whether the element opens a menu, is a short stop for the Tab key, or is an icon with a tooltip. */
function looksMeantForUse(element: Element): boolean {
  if (element.matches("[aria-haspopup]:not([aria-haspopup=false]), [role=gridcell][tabindex]")) return true;
  if (element.matches("[tabindex='0']:not(iframe, pre)")) return (element.textContent ?? "").length <= 60;
  return element.matches("[title]:has(> svg)") && !element.textContent?.trim();
}

/** Returns the holder's children if they are alike, so that its one listener serves them all. */
function delegatedItems(holder: Element): Element[] {
  const items = [...(holder instanceof HTMLTableElement ? holder.rows : holder.children)].filter(isShown);
  const [first] = items;
  if (!first || items.length < 2) return [];
  if (items.some((item) => item.localName !== first.localName || !item.textContent?.trim())) return [];
  if (holder.matches("ul, ol, table, tbody, menu, nav, [role=list], [role=listbox]")) return items;
  // Otherwise they may be the lines of one card among others.
  const hasPeers = [holder.previousElementSibling, holder.nextElementSibling].some(
    (each) =>
      each?.firstElementChild?.localName === first.localName &&
      each.className === holder.className &&
      listening.has(each),
  );
  const isItem = (item: Element) =>
    item.classList[0] === first.classList[0] && getComputedStyle(item).display !== "inline" && !item.matches("p, td");
  return !hasPeers && items.every(isItem) ? items : [];
}

/** For each element, the controls inside it, as far as it matters how many there are. */
function controlsInside(controls: Iterable<Element>): Map<Element, Element[]> {
  const inside = new Map<Element, Element[]>();
  for (const control of controls) {
    for (let holder = parentOf(control); holder; holder = parentOf(holder)) {
      const found = inside.get(holder) ?? [];
      if (found.length > CARD_CONTROLS) break;
      inside.set(holder, [...found, control]);
    }
  }
  return inside;
}

/** Whether it shows something besides its controls. A mere wrapper does not. */
function hasOwnContent(holder: Element, controls: Element[]): boolean {
  const isControl = (each: Element) => controls.includes(each) || (each instanceof HTMLLabelElement && !!each.control);
  return !ownContent(holder, isControl).next().done;
}

/** Whether it is a row or card that is clicked as a whole, although it has a few controls of its own. */
function isCard(holder: Element, controls: Element[]): boolean {
  if (holder.matches("tr, li, article, [role=row]")) return true;
  if (controls.length > CARD_CONTROLS) return false;
  if (controls.some((each) => isField(each) || (listening.has(each) && !declaredRole(each)))) return false;
  const dialog = "dialog, [role$=dialog]";
  return !holder.matches(dialog) && !holder.querySelector(dialog) && hasOwnContent(holder, controls);
}

/**
 * The role of every shown element that can be acted on, in document order.
 *
 * A listener is weak evidence: most are on containers, for the sake of what is inside. So an element that has
 * nothing else to go by counts only if no other control is around it or, unless it is a card, inside it.
 */
export function findControls(all: Element[]): Map<Element, string> {
  const triggers = hoverTriggers();
  const roles = new Map<Element, string>();
  const doubtful = new Map<Element, string>();
  const undeclared: Element[] = [];
  for (const element of all) {
    const role = evidentRole(element);
    const guess =
      role ?? listening.get(element)?.[0] ?? (triggers.has(element) ? "menu" : looksMeantForUse(element) && "button");
    if (!guess || !faceOf(element)) continue;
    if (!declaredRole(element) && element.closest(CODE_EDITORS)) continue; // its lines, gutter and scroller
    const isUndeclared = role === "button" && !declaredRole(element);
    // A custom element that declares a role, and the control inside it, are one thing.
    const host = (element.getRootNode() as Partial<ShadowRoot>).host;
    if (role && host && (roles.get(host) === role || isUndeclared) && declaredRole(host)) continue;
    if (isUndeclared && (shadowOf(element) || !element.hasAttribute("onclick"))) undeclared.push(element);
    if (role) roles.set(element, role);
    else if (!element.matches("html, body, label, form")) doubtful.set(element, guess);
  }
  if (doubtful.size + undeclared.length === 0) return roles;

  const inside = controlsInside([...roles.keys(), ...doubtful.keys()]);
  for (const element of undeclared) {
    const declared = inside.get(element)?.filter(declaredRole) ?? [];
    if (declared.length > 0 && !hasOwnContent(element, declared)) roles.delete(element);
  }
  const controls = new Set(roles.keys().filter((each) => !CONTAINERS.includes(roles.get(each) ?? "")));
  for (const [element, role] of doubtful) {
    if (lineage(element).some((holder) => controls.has(holder))) continue;
    const inner = inside.get(element);
    if (inner && !(role === "button" && isCard(element, inner))) continue;
    const items = inner ? [] : delegatedItems(element);
    for (const each of items.length > 0 || fillsTheView(element) ? items : [element]) roles.set(each, role);
  }
  return new Map(all.filter((element) => roles.has(element)).map((element) => [element, roles.get(element) ?? ""]));
}
