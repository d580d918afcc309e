/** Keeps an element's name while the pointer or the focus on it makes the page word it differently. */
import { lineage } from "./dom";
import { isField } from "./fields";

/** How long after the event a framework may draw its hover state. */
const ARRIVAL_MS = 100;
const MAX_DEPTH = 6;

type Names = {
  resting: string;
  /** Its label and text at rest. A node that has been given other content since is another control. */
  content: string;
  /** The names that it took when the pointer or the focus came. */
  engaged: Set<string>;
  compute: () => string;
};

const known = new WeakMap<Element, Names>();
/** The names of the elements that the pointer or the focus has only just come to. */
const arriving = new Set<Names>();

function contentOf(element: Element): string {
  return `${element.ariaLabel} ${element.textContent?.slice(0, 500)}`;
}

/** Notes that the pointer or the focus has come. Call this before the page's `pointerover` or `focus` listeners run. */
export function noteArrival(event: Event): void {
  const [target] = event.composedPath();
  for (const element of lineage(target instanceof Element ? target : null).take(MAX_DEPTH)) {
    const names = known.get(element);
    if (!names || names.content !== contentOf(element)) continue;
    if (arriving.size === 0) setTimeout(endArrivals, ARRIVAL_MS);
    arriving.add(names);
  }
}

/** Notes the names taken on arrival. Call this before a press too: a name that a press changes has really changed. */
export function endArrivals(): void {
  for (const names of arriving) names.engaged.add(names.compute());
  arriving.clear();
}

export function steadyName(element: Element, compute: () => string): string {
  const [name, names] = [compute(), known.get(element)];
  if (names && element.matches(":hover, :focus-within")) {
    if (arriving.has(names)) names.engaged.add(name);
    // What opens under a field while it is typed in may lie inside its label.
    const hasGrown = isField(element) && name.startsWith(`${names.resting} `);
    if (name === names.resting || names.engaged.has(name) || hasGrown) return names.resting;
  }
  known.set(element, { resting: name, content: contentOf(element), engaged: new Set(), compute });
  return name;
}
