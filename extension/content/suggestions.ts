/** Finds the option of an open list that Enter would take. */
import { closest, isShown } from "./dom";
import type { Listed } from "./elements";
import { isField } from "./fields";
import type { Page } from "./page";
import { listedControl } from "./steps";

export const OPTION = /^(option|menuitem.*)$/;
/** The classes by which lists with no roles show their mark. */
const MARK = /(^|[\s_-])(active|highlight(ed)?|focus(ed)?|hover(ed)?|selected|current|cursor)(?![a-z])/i;
/** A list of suggestions begins no further than this from its field. */
const NEAR_PIXELS = 60;

function isMarked(element: Element): boolean {
  const wrapper = element.parentElement?.childElementCount === 1 ? element.parentElement : null;
  return [element, element.firstElementChild, wrapper].some(
    (each) => each && (each.hasAttribute("data-highlighted") || MARK.test(each.getAttribute("class") ?? "")),
  );
}

function named(owner: Element, attribute: string): Element[] {
  const root = owner.getRootNode() as Document | ShadowRoot;
  return (owner.getAttribute(attribute) ?? "").split(/\s+/).flatMap((id) => root.getElementById(id) ?? []);
}

/** What the focused element offers: the contents of the list that it names, or else what has come up next to it. */
function offeredBy(owner: Element, page: Page, earlier: Page | null): [string, Listed][] {
  const all = [...page.listing.listed].filter(([, { element, role }]) => !isField(element) && role !== "list");
  const holders = [owner, closest(owner, "[role=combobox]") ?? owner];
  const lists = holders.flatMap((each) => [...named(each, "aria-controls"), ...named(each, "aria-owns")]);
  const owned = all.filter(
    ([, { element, role }]) => OPTION.test(role) && lists.some((each) => each.contains(element)),
  );
  if (owned.length > 0 || !earlier) return owned;
  const old = new Set(earlier.listing.listed.values().map(({ element }) => element));
  const fresh = all.filter(([, { element, role }]) => !old.has(element) || role === "option");
  const { top, bottom } = owner.getBoundingClientRect();
  const isNear = ({ box }: Listed["described"]) =>
    box.y < bottom + NEAR_PIXELS && box.y + box.height > top - NEAR_PIXELS;
  return fresh.some(([, { described }]) => isNear(described)) ? fresh : [];
}

/** Names the option that the focused `owner` has marked. `earlier` is the page before the user came to `owner`. */
export function markedOption(owner: Element, page: Page, earlier: Page | null): string | null {
  const active = owner.ariaActiveDescendantElement;
  if (active && isShown(active)) {
    const [name, entry] = listedControl(page, active) ?? [];
    return name && entry?.element !== owner && !active.matches("[role=gridcell], [role=treeitem]") ? name : null;
  }
  const offered = offeredBy(owner, page, earlier);
  // In a list of several choices, `aria-selected` is on those already taken, so the mark is looked for first.
  for (const test of [isMarked, (element: Element) => element.ariaSelected === "true"]) {
    const [found, rival] = offered.filter(([, { element }]) => test(element));
    if (found && !rival) return found[0];
  }
  return null;
}
