/** The page's half of performing a call: find the element, and say afterwards what became of it. */
import { CallFailed, clip, type Point } from "../internal";
import { clickPoint, elementAt, focused, lineage, tidy } from "./dom";
import { isChecked, roleOf } from "./elements";
import { isField, isSecret, textIn } from "./fields";

/** From the last observation. A call means the very element that the model was shown under that name. */
let named = new Map<string, Element>();
let aimedAt: Element | null = null;

export function remember(listing: Map<string, Element>): void {
  named = listing;
}

export function lookUp(name: string): Element | undefined {
  return named.get(name);
}

function mention(element: Element | null): string {
  for (const holder of lineage(element)) {
    const entry = [...named].find(([, each]) => each === holder);
    if (entry) return `${roleOf(holder) ?? "element"} "${entry[0]}"`;
  }
  const text = element instanceof HTMLElement ? clip(tidy(element.innerText), 40) : "";
  return `${element?.localName ?? "nothing"}${text ? ` "${text}"` : ""}`;
}

function find(name: string): Element {
  const element = named.get(name);
  if (!element) throw new CallFailed(`no element is named "${name}"`);
  if (!element.isConnected) throw new CallFailed(`"${name}" is no longer on the page`);
  if (element.matches(":disabled")) throw new CallFailed(`"${name}" is disabled`);
  return element;
}

export function fromGrid([x, y]: [number, number]): Point {
  return {
    x: Math.min((x / 1000) * innerWidth, innerWidth - 1),
    y: Math.min((y / 1000) * innerHeight, innerHeight - 1),
  };
}

/** The point to send input to, scrolling a named element into view first. With no aim, the centre. */
export function aim(name: string | null, grid: [number, number] | null): { point: Point; what: string } {
  if (name === null) {
    const point = fromGrid(grid ?? [500, 500]);
    aimedAt = elementAt(point);
    return { point, what: mention(aimedAt) };
  }
  aimedAt = find(name);
  if (!clickPoint(aimedAt)) aimedAt.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
  const point = clickPoint(aimedAt);
  if (point) return { point, what: mention(aimedAt) };
  const { x, y, width, height } = aimedAt.getBoundingClientRect();
  const cover = width > 0 ? elementAt({ x: x + width / 2, y: y + height / 2 }) : null;
  throw new CallFailed(cover ? `"${name}" is covered by ${mention(cover)}` : `"${name}" is hidden`);
}

/** "checked" or "unchecked", if what was last aimed at can be either. */
export function checkState(): string | null {
  if (!aimedAt?.matches("[type=checkbox], [type=radio], [aria-checked]")) return null;
  return isChecked(aimedAt) ? "checked" : "unchecked";
}

function writable(name: string | null): HTMLElement {
  const field = name === null ? focused() : find(name);
  if (!isField(field)) throw new CallFailed(name ? `"${name}" takes no text` : "no text field has the focus");
  if (field.hasAttribute("readonly")) throw new CallFailed(`${mention(field)} is read-only`);
  return field;
}

export function checkWritable(name: string | null): void {
  writable(name);
}

function announce(element: Element): void {
  for (const type of ["input", "change"]) element.dispatchEvent(new Event(type, { bubbles: true }));
}

/**
 * Selects the focused field's text, so that typing replaces it. Returns false for a date or time field,
 * which is set here instead: the keys that it expects depend on the browser's locale.
 */
export function prepareToType(message: string): boolean {
  const field = writable(null);
  aimedAt = field;
  if (field instanceof HTMLInputElement && /^(date|time|month|week)/.test(field.type)) {
    field.value = message;
    announce(field);
    return false;
  }
  if (field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement) field.select();
  else getSelection()?.selectAllChildren(field);
  return true;
}

export function writtenValue(): string {
  if (!isField(aimedAt)) return "the field is gone";
  return isSecret(aimedAt) ? "filled a secret field" : `field holds "${clip(textIn(aimedAt), 200)}"`;
}

/** A native list's popup is outside the page, where the debugger's input does not reach. */
export function choose(name: string, label: string): string {
  const list = find(name);
  if (!(list instanceof HTMLSelectElement)) throw new CallFailed(`"${name}" is not a drop-down list; click it`);
  const options = [...list.options].filter((option) => !option.disabled);
  const option =
    options.find((each) => tidy(each.label) === label) ??
    options.find((each) => tidy(each.label).toLowerCase() === tidy(label).toLowerCase() || each.value === label);
  if (!option) throw new CallFailed(`"${name}" has no option "${label}"`);
  list.focus();
  option.selected = true;
  announce(list);
  return `selected "${tidy(option.label)}"`;
}

/** How far everything around the last aim is scrolled, as one comparable value. */
export function scrollState(): string {
  const offsets = [...lineage(aimedAt)].map((element) => element.scrollTop + element.scrollLeft);
  return [scrollX, scrollY, ...offsets].join();
}

export function viewportSize(): Point {
  return { x: innerWidth, y: innerHeight };
}
