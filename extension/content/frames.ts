/** A document's half of working with frames: where its own frames are, and which of them it is to its parent. */
import type { Point } from "../internal";
import type { Box } from "../protocol.gen";
import { elementAt, inViewport, isShown } from "./dom";
import { isOffscreen } from "./surfaces";

/** The smallest side, in pixels, of a frame that is read. Smaller frames are trackers. */
const MIN_SIZE = 8;

/** How a frame is recognised from both sides. One inside a shadow root has no index, and goes by size and address. */
export type Identity = { index: number; width: number; height: number; url: string };

export type Slot = Identity & {
  id: number;
  title: string;
  /** Its content, in this document's viewport. */
  box: Box;
  onScreen: boolean;
};

const ids = new WeakMap<Element, number>();
const elements = new Map<number, WeakRef<HTMLElement>>();

export function isFrame(element: Element | null): element is HTMLIFrameElement {
  return element?.localName === "iframe" || element?.localName === "frame";
}

function indexIn(parent: Window, child: Window | null): number {
  return Array.from({ length: parent.length }, (_, index) => parent[index]).indexOf(child as Window);
}

export function identity(): Identity {
  return { index: indexIn(parent, window), width: innerWidth, height: innerHeight, url: location.href };
}

function contentOf(frame: HTMLElement): { box: Box; width: number; height: number } {
  const rect = frame.getBoundingClientRect();
  const style = getComputedStyle(frame);
  const padding = [style.paddingLeft, style.paddingTop, style.paddingRight, style.paddingBottom];
  const [left = 0, top = 0, right = 0, bottom = 0] = padding.map(Number.parseFloat);
  const [width, height] = [frame.clientWidth - left - right, frame.clientHeight - top - bottom];
  const scale = rect.width / (frame.offsetWidth || 1);
  const [x, y] = [rect.x + (frame.clientLeft + left) * scale, rect.y + (frame.clientTop + top) * scale];
  return { box: { x, y, width: width * scale, height: height * scale }, width, height };
}

export function slotOf(frame: HTMLIFrameElement): Slot {
  const id = ids.get(frame) ?? elements.size;
  ids.set(frame, id);
  elements.set(id, new WeakRef(frame));
  const title = frame.title || frame.ariaLabel || frame.name;
  const onScreen = inViewport(frame.getBoundingClientRect());
  return { ...contentOf(frame), id, index: indexIn(window, frame.contentWindow), url: frame.src, title, onScreen };
}

export function shownFrames(all: Iterable<Element>): HTMLIFrameElement[] {
  return [...Iterator.from(all).filter(isFrame)].filter(
    (frame) => isShown(frame) && Math.min(frame.clientWidth, frame.clientHeight) >= MIN_SIZE,
  );
}

/** Converts a point of this document to the frame's own coordinates. */
export function intoFrame(frame: HTMLElement, { x, y }: Point): Point {
  const { box, width } = contentOf(frame);
  return { x: ((x - box.x) * width) / box.width, y: ((y - box.y) * width) / box.width };
}

/** Converts a frame's points to this document's, each with what keeps input from reaching the frame there. */
export function outOfFrame(id: number, points: Point[], nameOf: (cover: Element) => string) {
  const frame = elements.get(id)?.deref();
  if (!frame?.isConnected) return [];
  const { box, width } = contentOf(frame);
  return points.map(({ x, y }) => {
    const point = { x: box.x + (x * box.width) / width, y: box.y + (y * box.width) / width };
    const hit = elementAt(point);
    const offscreen = hit !== frame && (hit === null || isOffscreen(frame, new DOMRect(point.x, point.y, 0.1, 0.1)));
    return { point, cover: hit && hit !== frame ? nameOf(hit) : null, offscreen };
  });
}
