/** Walking and hit-testing the page, through shadow roots and past our own overlay. */
import type { Point } from "../internal";
import type { Box } from "../protocol.gen";

export const overlayHost = document.createElement("backseat-overlay");
export const NATIVE_CONTROLS = "a[href], button, input:not([type=hidden]), select, textarea, summary";

/** `assignedSlot` does not tell of a closed shadow root. */
const slots = new WeakMap<Node, HTMLSlotElement>();

export function shadowOf(element: Element): ShadowRoot | null {
  return element instanceof HTMLElement && element !== overlayHost ? chrome.dom.openOrClosedShadowRoot(element) : null;
}

/** As the page is drawn: a slot stands between a shadow host and its children. */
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

/** Every element, or whatever else `show` asks for, below the root in document order. */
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

export function isShown(element: Element): boolean {
  const { width, height } = element.getBoundingClientRect();
  return width > 1 && height > 1 && element.checkVisibility({ checkVisibilityCSS: true });
}

export function inViewport(rect: DOMRect): boolean {
  return rect.bottom > 0 && rect.right > 0 && rect.top < innerHeight && rect.left < innerWidth;
}

export function rounded({ x, y, width, height }: Box): Box {
  return { x: Math.round(x), y: Math.round(y), width: Math.round(width), height: Math.round(height) };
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

/** What a person sees of a control: itself, or else the label that stands in for it. */
export function faceOf(element: Element): Element | undefined {
  const reachable = (each: Element) => isShown(each) && each.getBoundingClientRect().right + scrollX > 0;
  if (!("labels" in element)) return isShown(element) ? element : undefined;
  return reachable(element) ? element : (labelsOf(element).find(isShown) ?? [element].find(isShown));
}

const SHARES = [0.5, 0.15, 0.85, 0.03, 0.97];

/** The points at which input would reach the element, itself or through a label, each with what is hit there. */
export function* reach(element: Element): Generator<{ point: Point; hit: Element }> {
  const surfaces = [element, ...labelsOf(element)];
  for (const rect of surfaces.flatMap((surface) => [...surface.getClientRects()])) {
    const [left, top] = [Math.max(rect.left, 0), Math.max(rect.top, 0)];
    const [right, bottom] = [Math.min(rect.right, innerWidth), Math.min(rect.bottom, innerHeight)];
    if (right - left < 1 || bottom - top < 1) continue;
    const covers: DOMRect[] = [];
    for (const across of SHARES) {
      for (const down of SHARES) {
        const point = { x: left + (right - left) * across, y: top + (bottom - top) * down };
        if (covers.some((cover) => holds(cover, point))) continue; // a hit test is slow on a large page
        const hit = elementAt(point);
        if (!hit) continue;
        if (lineage(hit).some((each) => surfaces.includes(each))) yield { point, hit };
        else if (!hit.contains(element) && hit instanceof HTMLElement) covers.push(...hit.getClientRects());
      }
    }
  }
}

/** Out of the viewport, or scrolled out of a list inside it. Scrolling can bring it back. */
export function isOffscreen(element: Element, rect = element.getBoundingClientRect()): boolean {
  if (!inViewport(rect)) return true;
  return lineage(parentOf(element)).some((holder) => {
    if (holder === document.documentElement || holder === document.body) return false;
    if (!/auto|scroll/.test(getComputedStyle(holder).overflow)) return false;
    const { top, bottom, left, right } = holder.getBoundingClientRect();
    return rect.top >= bottom - 2 || rect.bottom <= top + 2 || rect.left >= right - 2 || rect.right <= left + 2;
  });
}
