/** What scrolls, and how far. */
import type { Point } from "../internal";
import { elementsIn, inViewport, isShown, lineage } from "./dom";
import { reach } from "./surfaces";

/** The least overflow, in pixels, that counts as content. Less is a rounding or a margin. */
const SLACK = 16;

export function canScroll(element: Element): boolean {
  if (element.scrollHeight <= element.clientHeight + SLACK && element.scrollWidth <= element.clientWidth + SLACK)
    return false;
  return /auto|scroll/.test(getComputedStyle(element).overflow);
}

function pageScrolls(): boolean {
  const page = document.scrollingElement;
  const locked = [document.documentElement, document.body].some(
    (each) => each && getComputedStyle(each).overflowY === "hidden",
  );
  return !!page && page.scrollHeight > innerHeight + SLACK && !locked;
}

/** Returns what mainly scrolls: the page, or where that is fixed, the largest list in view that is not covered. */
function mainScroller(): Element | null {
  if (pageScrolls()) return document.scrollingElement;
  const area = (each: Element) => each.clientWidth * each.clientHeight;
  const lists = elementsIn(document).filter(
    (each) => canScroll(each) && isShown(each) && inViewport(each.getBoundingClientRect()),
  );
  return [...lists].sort((a, b) => area(b) - area(a)).find((list) => !reach(list).next().done) ?? null;
}

/** Where to turn the wheel for a `scroll` with no aim: on the main scroller, and not on a list or frame inside it. */
export function wheelPoint(): Point {
  const main = mainScroller();
  const spots = main ? [...reach(main)] : [];
  const isClear = (hit: Element) =>
    hit.localName !== "iframe" &&
    !lineage(hit).some((each) => each !== main && main?.contains(each) && canScroll(each));
  return (spots.find(({ hit }) => isClear(hit)) ?? spots[0])?.point ?? { x: innerWidth / 2, y: innerHeight / 2 };
}

export function screensAround(): { screens_above: number; screens_below: number } {
  const main = mainScroller();
  if (!main) return { screens_above: 0, screens_below: 0 };
  const height = main === document.scrollingElement ? innerHeight : main.clientHeight;
  const screens = (pixels: number) => Math.max(Math.round((10 * pixels) / (height || 1)) / 10, 0);
  return {
    screens_above: screens(main.scrollTop),
    screens_below: screens(main.scrollHeight - main.scrollTop - height),
  };
}

/** The size of the list around the element, or else of the viewport. */
export function scrollerSize(around: Element | null): Point {
  const list = lineage(around).find((each) => !each.matches("html, body") && canScroll(each));
  return {
    x: Math.min(list?.clientWidth ?? innerWidth, innerWidth),
    y: Math.min(list?.clientHeight ?? innerHeight, innerHeight),
  };
}

/** How far everything around the element is scrolled, as one comparable value. */
export function scrollState(around: Element | null): string {
  return [scrollX, scrollY, ...lineage(around).map((element) => element.scrollTop + element.scrollLeft)].join();
}
