/** What the pointer has revealed by resting on something, through a style sheet or a script. */
import { elementsIn, isRendered, lineage, overlayHost } from "./dom";
import { listensFor, revealingSelectors } from "./roles";

/** A menu opens no further than this from what opens it. */
const NEAR_PIXELS = 40;
const MAX_VISITS = 8;
/** How far above the element under the pointer its listener may be. */
const LISTENER_DEPTH = 5;

/** One effect of a hover: `part` shows because the pointer came to `trigger`. */
type Reveal = { trigger: Element; part: Element };
type Visit = { trigger: Element; shownBefore: WeakSet<Element> };

/** The elements that listen for the pointer and that it has entered since the last press, oldest first. */
let visits: Visit[] = [];

export function forgetHovers(): void {
  visits = [];
}

/** Notes what shows as the pointer enters a possible trigger. Call this before the page's own listeners run. */
export function notePointerOver(event: PointerEvent): void {
  const [target] = event.composedPath();
  if (!(target instanceof Element) || event.target === overlayHost || event.buttons !== 0) return;
  const around = [...lineage(target).take(LISTENER_DEPTH)];
  const holder = around.find((each) => listensFor(each, "hover") || each.matches("[aria-haspopup]"));
  if (!holder || holder === document.body) return;
  // One listener may serve all the items of a bar or a list.
  const trigger = around.slice(0, around.indexOf(holder)).find((each) => each.matches("li, tr")) ?? holder;
  if (event.relatedTarget instanceof Node && trigger.contains(event.relatedTarget)) return;
  visits = [
    ...visits.slice(1 - MAX_VISITS),
    { trigger, shownBefore: new WeakSet(elementsIn(document).filter(isRendered)) },
  ];
}

function byStyle(element: Element): Reveal | null {
  const selectors = revealingSelectors();
  for (const part of selectors.length > 0 ? lineage(element) : []) {
    const rule = selectors.find(({ whole }) => part.matches(whole));
    if (!rule) continue;
    const beside = [...(part.parentElement?.children ?? [])];
    const trigger = [...lineage(part).drop(1), ...beside].find((each) => each.matches(`${rule.trigger}:hover`));
    if (trigger) return { trigger, part };
  }
  return null;
}

function byScript(element: Element): Reveal | null {
  const visit = visits.findLast(({ shownBefore }) => !shownBefore.has(element));
  if (!visit?.trigger.isConnected) return null;
  const { trigger, shownBefore } = visit;
  const part = [...lineage(element)].findLast((each) => !shownBefore.has(each) && isRendered(each));
  if (!part || part.contains(trigger)) return null;
  const from = trigger.getBoundingClientRect();
  const isNear = (each: Element) => {
    const to = each.getBoundingClientRect();
    return (
      Math.max(to.left - from.right, from.left - to.right, to.top - from.bottom, from.top - to.bottom) < NEAR_PIXELS
    );
  };
  return lineage(element).some((each) => part.contains(each) && isNear(each)) ? { trigger, part } : null;
}

/** The hover without which the element would not show, if there is one. */
export function revealOf(element: Element): Reveal | null {
  return byStyle(element) ?? byScript(element);
}
