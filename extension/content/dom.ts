/** Walking and hit-testing the page, through shadow roots and past our own overlay. */
import { rounded } from "../boxes";
import type { Point } from "../internal";
import type { Box } from "../protocol.gen";

export const overlayHost = document.createElement("backseat-overlay");
export const NATIVE_CONTROLS = "a[href], area[href], button, input:not([type=hidden]), select, textarea, summary";

/** The slot of each slotted node, since `assignedSlot` does not tell of a closed shadow root. */
const slots = new WeakMap<Node, HTMLSlotElement>();

const HOSTS = /-|^(article|aside|blockquote|body|div|footer|h[1-6]|header|main|nav|p|section|span)$/;
/** A cache of closed roots. Asking is slow, so the answer for a built-in element stands until the next reading. */
let closedRoots = new WeakMap<Element, ShadowRoot | null>();

export function forgetShadows(): void {
  closedRoots = new WeakMap();
}

export function shadowOf(element: Element): ShadowRoot | null {
  const { localName } = element;
  if (!HOSTS.test(localName) || element === overlayHost || !(element instanceof HTMLElement)) return null;
  const known = element.shadowRoot ?? closedRoots.get(element);
  if (known !== undefined) return known;
  const root = chrome.dom.openOrClosedShadowRoot(element);
  if (root || !localName.includes("-")) closedRoots.set(element, root);
  return root;
}

/** Returns a node's parent as the page is drawn: a slot stands between a shadow host and its children. */
export function parentOf(node: Node): Element | null {
  const slot = slots.get(node);
  if (slot && (slot.getRootNode() as ShadowRoot).host === node.parentNode) return slot;
  return node.parentNode instanceof ShadowRoot ? node.parentNode.host : node.parentElement;
}

export function* lineage(start: Element | null): Generator<Element> {
  for (let element = start; element; element = parentOf(element)) yield element;
}

export function closest(start: Element | null, selector: string): Element | null {
  return lineage(start).find((element) => element.matches(selector)) ?? null;
}

/** Yields every element below the root, and whatever else `show` asks for, in document order. */
function* walk(root: Node, show: number): Generator<Node> {
  const shadow = root instanceof Element ? shadowOf(root) : null;
  if (shadow) yield* walk(shadow, show);
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_ELEMENT | show);
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    if (node === overlayHost) continue;
    if (node instanceof HTMLSlotElement) for (const child of node.assignedNodes()) slots.set(child, node);
    yield node;
    const inner = node instanceof Element ? shadowOf(node) : null;
    if (inner) yield* walk(inner, show);
  }
}

export function elementsIn(root: Node): Generator<Element> {
  return walk(root, 0) as Generator<Element>;
}

export function nodesIn(root: Node): Generator<Node> {
  return walk(root, NodeFilter.SHOW_TEXT);
}

export function elementAt({ x, y }: Point): Element | null {
  let found = document.elementFromPoint(x, y);
  if (found === overlayHost) found = document.elementsFromPoint(x, y).find((each) => each !== overlayHost) ?? null;
  for (let shadow = found && shadowOf(found); shadow; shadow = found && shadowOf(found)) {
    // Slotted text is reported as the host. The element that draws it comes next.
    const inner = shadow.elementsFromPoint(x, y).find((each) => each.getRootNode() === shadow);
    if (!inner) break;
    found = inner;
  }
  return found;
}

export function focused(): Element | null {
  let element = document.activeElement;
  while (element) {
    const inner = shadowOf(element)?.activeElement;
    if (!inner) break;
    element = inner;
  }
  return element;
}

/** Whether styles let the element show, whatever its size. */
export function isRendered(element: Element): boolean {
  return element.checkVisibility({ checkVisibilityCSS: true });
}

/** The nearest element with a box of its own. One with `display: contents`, such as a slot, has none. */
export function boxedAround(element: Element): Element | undefined {
  return lineage(element).find((each) => getComputedStyle(each).display !== "contents");
}

/** Whether the text directly inside the element shows as the page's text. */
export function showsText(holder: Element): boolean {
  if (holder.matches("textarea, option, details:not([open])")) return false;
  return isRendered(holder) || isRendered(boxedAround(holder) ?? holder);
}

export function isShown(element: Element): boolean {
  const { width, height } = element.getBoundingClientRect();
  return width > 1 && height > 1 && isRendered(element);
}

export function inViewport(rect: DOMRect): boolean {
  return rect.bottom > 0 && rect.right > 0 && rect.top < innerHeight && rect.left < innerWidth;
}

export function boxOf(element: Element): Box {
  return rounded(element.getBoundingClientRect());
}

export function holds(box: Box, { x, y }: Point): boolean {
  return x >= box.x && y >= box.y && x <= box.x + box.width && y <= box.y + box.height;
}

export function labelsOf(element: Element): HTMLLabelElement[] {
  return "labels" in element && element.labels instanceof NodeList
    ? [...(element.labels as NodeListOf<HTMLLabelElement>)]
    : [];
}
