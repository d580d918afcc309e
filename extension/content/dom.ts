/** Walking and hit-testing the page, through shadow roots and past our own overlay. */
import type { Point } from "../internal";
import type { Box } from "../protocol.gen";

export const overlayHost = document.createElement("backseat-overlay");

function shadowOf(element: Element): ShadowRoot | null {
  return element instanceof HTMLElement ? chrome.dom.openOrClosedShadowRoot(element) : null;
}

export function parentOf(node: Node): Element | null {
  return node.parentNode instanceof ShadowRoot ? node.parentNode.host : node.parentElement;
}

export function* lineage(start: Element | null): Generator<Element> {
  for (let element = start; element; element = parentOf(element)) yield element;
}

/** Every element and text node in document order. */
export function* walk(root: Node): Generator<Node> {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_ELEMENT | NodeFilter.SHOW_TEXT);
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    if (node === overlayHost) continue;
    yield node;
    const shadow = node instanceof Element ? shadowOf(node) : null;
    if (shadow) yield* walk(shadow);
  }
}

export function elementAt({ x, y }: Point): Element | null {
  let found = document.elementsFromPoint(x, y).find((element) => element !== overlayHost) ?? null;
  while (found) {
    const inner = shadowOf(found)?.elementFromPoint(x, y);
    if (!inner || inner === found || inner.getRootNode() !== shadowOf(found)) break;
    found = inner;
  }
  return found;
}

export function focused(): Element | null {
  let element = document.activeElement;
  while (element && element !== overlayHost) {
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

export function boxOf(element: Element): Box {
  const { x, y, width, height } = element.getBoundingClientRect();
  return { x: Math.round(x), y: Math.round(y), width: Math.round(width), height: Math.round(height) };
}

export function labelsOf(element: Element): HTMLLabelElement[] {
  return "labels" in element && element.labels instanceof NodeList
    ? [...(element.labels as NodeListOf<HTMLLabelElement>)]
    : [];
}

/** Where a click would reach the element, itself or through a label; null if it is covered or out of view. */
export function clickPoint(element: Element): Point | null {
  const surfaces = [element, ...labelsOf(element)];
  for (const rect of surfaces.flatMap((surface) => [...surface.getClientRects()])) {
    const [left, top] = [Math.max(rect.left, 0), Math.max(rect.top, 0)];
    const width = Math.min(rect.right, innerWidth) - left;
    const height = Math.min(rect.bottom, innerHeight) - top;
    if (width <= 0 || height <= 0) continue;
    for (const across of [0.5, 0.15, 0.85]) {
      for (const down of [0.5, 0.15, 0.85]) {
        const point = { x: left + width * across, y: top + height * down };
        if ([...lineage(elementAt(point))].some((hit) => surfaces.includes(hit))) return point;
      }
    }
  }
  return null;
}

export function tidy(text: string | null | undefined): string {
  return (text ?? "").replace(/\s+/g, " ").trim();
}
