/** Turns what the user does with the mouse into calls: clicks, drags, and the hovers that led to them. */
import type { Call, Point } from "../internal";
import { documentVersion, fingerprint } from "./changes";
import { closest, elementAt, focused, holds, lineage } from "./dom";
import type { Listed } from "./elements";
import { isField, isPicker, isSlider } from "./fields";
import { revealOf } from "./hovers";
import { type Page, readPage, without } from "./page";
import { declaredRole, listensFor } from "./roles";
import {
  type Cause,
  clickOn,
  hasOpened,
  listedControl,
  modifiersOf,
  REACTION_MS,
  type Step,
  type Steps,
  toGrid,
  writeTo,
} from "./steps";
import { OPTION } from "./suggestions";
import type { Typing } from "./typing";

const DRAG_PIXELS = 6;
/** A stroke that strays this far from a straight line is a drawing. */
const CURVE_PIXELS = 20;
/** The usual limit between the clicks of a double click. */
const DOUBLE_MS = 500;
/** How long to wait for a reaction to a click on what is not listed, which may be answered over the network. */
const SLOW_REACTION_MS = 1000;
const MAX_MENU_DEPTH = 4;

type Press = {
  before: Page;
  print: number;
  version: number;
  element: Element | null;
  /** How the element looked, since a page may answer with no more than a class or a move. */
  look: string;
  point: Point;
  path: Point[];
  button: number;
  clicks: number;
  selection: string;
  focus: Element | null;
  /** Whether the press took the focus from a field that had been typed in. */
  commits: boolean;
  /** The hovers that showed the element, until they have been recorded. */
  hovers: Step[];
};

function pointOf({ clientX, clientY }: MouseEvent): Point {
  return { x: clientX, y: clientY };
}

function distance(a: Point, b: Point): number {
  return Math.hypot(a.x - b.x, a.y - b.y);
}

function selectedText(): string {
  return getSelection()?.toString().trim() ?? "";
}

function selectsAnew({ selection }: Press): boolean {
  return selectedText() !== "" && selectedText() !== selection;
}

function placeOf(element: Element | null): string {
  const { x = 0, y = 0 } = element?.getBoundingClientRect() ?? {};
  const scrolled = [...lineage(element).drop(1)];
  const sum = (side: "scrollLeft" | "scrollTop") => scrolled.reduce((total, each) => total + each[side], 0);
  return `${Math.round(x + sum("scrollLeft"))},${Math.round(y + sum("scrollTop"))}`;
}

function lookOf(element: Element | null): string {
  return `${placeOf(element)} ${element?.getAttribute("class")} ${element?.getAttribute("style")}`;
}

function isOnScrollBar({ offsetX, offsetY }: MouseEvent, element: Element | null): boolean {
  if (!element?.clientWidth) return false;
  const [across, down] = [element.scrollWidth > element.clientWidth, element.scrollHeight > element.clientHeight];
  return (down && offsetX > element.clientWidth) || (across && offsetY > element.clientHeight);
}

function strays({ point: from, path }: Press, to: Point): boolean {
  const off = ({ x, y }: Point) => Math.abs((to.x - from.x) * (from.y - y) - (from.x - x) * (to.y - from.y));
  return path.some((each) => off(each) > CURVE_PIXELS * distance(from, to));
}

/** The hovers that bring the element into view, outermost first, each with the page as it was without it. */
function hoversFor(element: Element | null, page: Page, last: Element | null, depth = 0): Step[] {
  const reveal = element && depth < MAX_MENU_DEPTH && revealOf(element);
  if (!reveal || reveal.trigger.contains(last)) return []; // the last click has left the pointer there
  const { trigger, part } = reveal;
  const before = without(page, part);
  const inside = [...before.listing.listed].filter(([, each]) => trigger.contains(each.element) && each.point);
  const [name = null] = inside[0] ?? listedControl(before, trigger) ?? [];
  const { left, top, width, height } = trigger.getBoundingClientRect();
  const point_2d = name ? null : toGrid({ x: left + Math.min(width / 2, 20), y: top + Math.min(height / 2, 10) });
  return [...hoversFor(trigger, before, last, depth + 1), { before, call: { name: "hover", target: name, point_2d } }];
}

export class Pointer {
  private press: Press | null = null;
  /** The last click, which the next press may make a double one. */
  private click: (Press & { at: number }) | null = null;
  private lastClicked: Element | null = null;

  constructor(
    private readonly steps: Steps,
    private readonly typing: Typing,
  ) {}

  reset(): void {
    this.press = this.click = this.lastClicked = null;
  }

  /** Begins a press, and returns the page as it was before it. */
  down(event: PointerEvent): Page {
    const [point, { click, steps, typing }] = [pointOf(event), this];
    const mayBeDouble = click && event.timeStamp - click.at < DOUBLE_MS && distance(point, click.point) <= DRAG_PIXELS;
    if (!mayBeDouble) this.endClick();
    const commits = typing.flush();
    const [before, element] = [readPage(), elementAt(point)];
    const pressed = listedControl(before, element)?.[1].element ?? null;
    this.press = {
      before,
      print: fingerprint(),
      version: documentVersion(),
      element,
      look: lookOf(element),
      point,
      path: [],
      button: event.button,
      clicks: 1,
      selection: selectedText(),
      focus: focused(),
      commits,
      hovers: hoversFor(element, before, steps.last?.name === "click" ? this.lastClicked : null),
    };
    if (isPicker(pressed)) typing.begin(pressed, before);
    if (isOnScrollBar(event, element)) this.press = null;
    return before;
  }

  /** Joins a press to the last click if they make a double or triple one. Only `mousedown` has the browser's count. */
  counted({ detail }: MouseEvent): void {
    const { press, click } = this;
    if (!press) return;
    const target = (each: Press) => listedControl(each.before, each.element);
    const [first, second] = [click && target(click), target(press)];
    const isSame = first?.[0] === second?.[0] || first?.[1].element === second?.[1].element;
    if (click && detail > 1 && click.clicks < 3 && click.button === press.button && isSame) {
      this.steps.cancel();
      this.press = { ...click, path: [], clicks: click.clicks + 1 };
    } else this.endClick();
  }

  moved(event: PointerEvent): void {
    this.press?.path.push(pointOf(event));
  }

  // Not `click`: a label fires it twice, and a menu that closes on mousedown never does.
  up(event: PointerEvent): void {
    const { press } = this;
    if (!press || press.button === 2) return; // Windows fires `contextmenu` only now
    this.press = null;
    if (press.button > 2) return; // Back and Forward
    if (press.clicks === 1) this.endClick();
    const pressed = listedControl(press.before, press.element)?.[1].element ?? null;
    if (isPicker(pressed) && isSlider(pressed)) this.steps.defer(0, () => this.typing.flush());
    else if (distance(pointOf(event), press.point) > DRAG_PIXELS) this.dragged(press, event);
    else {
      this.click = { ...press, at: event.timeStamp };
      this.clicked(press, event);
    }
  }

  /** Records a right click if the page reacts to it. The browser's own menu does nothing to the page. */
  contextMenu(event: MouseEvent): void {
    const press = this.press;
    this.press = null;
    const [before, print] = [press?.before ?? readPage(), press?.print ?? fingerprint()];
    const call = { ...this.clickFor(before, event.composedPath()[0] as Element, event), button: "right" as const };
    this.steps.defer(0, (cause) => {
      if (!event.defaultPrevented && cause !== "reacted" && fingerprint() === print) return;
      for (const step of [...(press?.hovers ?? []), { before, call }]) this.steps.record(step);
    });
  }

  /** Records the end of an HTML5 drag. A link or a selection that is let go anywhere has done nothing. */
  dropped(event: DragEvent): void {
    const { press } = this;
    this.press = null;
    if (!press) {
      if (event.type === "drop") this.steps.miss("What you dropped was not recorded, since it came from outside.");
    } else if (event.type === "drop") this.record(press, this.dragOf(press, pointOf(event)));
    else if (event.dataTransfer?.dropEffect !== "none")
      this.steps.miss("That drag was not recorded, because it ended outside the page or its frame.");
    else if (closest(press.element, "[draggable=true]"))
      this.steps.defer(REACTION_MS, () => {
        if (fingerprint() !== press.print) this.record(press, this.dragOf(press, pointOf(event)));
      });
  }

  private endClick(): void {
    this.click = null;
    this.steps.settle();
  }

  private record(press: Press, call: Call): void {
    const takesOption = OPTION.test(listedControl(press.before, press.element)?.[1].role ?? "");
    for (const hover of press.hovers.splice(0)) this.steps.record(hover);
    this.steps.record({ before: press.before, call, takesOption });
    this.lastClicked = press.element;
  }

  private clickFor(before: Page, element: Element | null, event: MouseEvent) {
    const [name = null] = listedControl(before, element) ?? [];
    return { ...clickOn(name, name ? null : toGrid(pointOf(event))), modifiers: modifiersOf(event) };
  }

  private clicked(press: Press, event: PointerEvent): void {
    const { steps } = this;
    const { before, element, clicks } = press;
    const [, entry] = listedControl(before, element) ?? [];
    const button = press.button === 1 ? ("middle" as const) : ("left" as const);
    const call = { ...this.clickFor(before, element, event), clicks, button };
    if (!entry) call.point_2d = toGrid(press.point);
    const control = entry?.element ?? null;
    const hasReacted = (cause: Cause) => cause === "reacted" || fingerprint() !== press.print;
    const passOver = () => {
      if (focused() !== press.focus && clicks === 1) steps.hold({ before, call }, press.commits ? "commit" : "move");
    };

    if (control instanceof HTMLSelectElement) {
      // The choice is what counts, but a double click in a list box may also move the option.
      if (clicks === 2 && element instanceof HTMLOptionElement)
        this.record(press, { ...call, target: null, point_2d: toGrid(press.point) });
    } else if (isField(control) || isPicker(control)) {
      // A `write` clicks its field anyway.
      steps.defer(null, (cause) => {
        const isTyping = cause === "typing" && focused() === control;
        const opens = !isTyping && (cause === "reacted" || hasOpened(before, press.print));
        if (opens) this.record(press, call);
        else if (isTyping) for (const hover of press.hovers.splice(0)) steps.record(hover);
        else passOver();
      });
    } else if (entry && (button === "middle" || isPlainButton(entry))) this.record(press, call);
    else {
      // It may be the first of the clicks that select a word, or a click on the background.
      steps.defer(entry ? DOUBLE_MS : SLOW_REACTION_MS, (cause) => {
        if (this.recordSlider(press)) return;
        const selects = (clicks > 1 || event.shiftKey) && selectsAnew(press);
        const isAwaited = lineage(element).some((each) => control?.contains(each) && listensFor(each, "double"));
        const isMeant = selects ? isAwaited : entry || element instanceof HTMLCanvasElement;
        const isRestyled = !selects && lookOf(element) !== press.look && !element?.matches("html, body");
        if (isMeant || isRestyled || hasReacted(cause)) this.record(press, call);
        else if (!selects) passOver();
      });
    }
  }

  private dragged(press: Press, event: PointerEvent): void {
    const { before, element } = press;
    const [end, [name, entry] = []] = [pointOf(event), listedControl(before, element)];
    if (isField(entry?.element ?? null) || entry?.element instanceof HTMLSelectElement) return;
    const selects = selectsAnew(press);
    const hasMoved = () => !press.look.startsWith(`${placeOf(element)} `);
    const [wasCarried, wasFollowed] = [hasMoved(), documentVersion() !== press.version];
    const slipped = name && !wasCarried && listedControl(before, elementAt(end))?.[0] === name;
    this.steps.defer(REACTION_MS, (cause) => {
      if (this.recordSlider(press) || (selects && !wasCarried && !hasMoved())) return;
      const isDrawn = element instanceof HTMLCanvasElement;
      if (isDrawn && strays(press, end)) this.steps.miss("That stroke was recorded as a straight line.");
      if (slipped && entry && declaredRole(entry.element) && !isSlider(entry.element))
        this.record(press, clickOn(name));
      else if (isDrawn || wasCarried || wasFollowed || cause === "reacted" || fingerprint() !== press.print)
        this.record(press, this.dragOf(press, end));
    });
  }

  /** Records a moved custom slider as a `write`, which arrow keys replay wherever its track is on another day. */
  private recordSlider(press: Press): boolean {
    for (const [name, { element, described }] of press.before.listing.listed) {
      if (!isSlider(element) || isPicker(element) || element.tabIndex < 0) continue;
      const isNear = lineage(element)
        .take(3)
        .some((each) => each !== document.body && each.contains(press.element));
      if (!isNear || (element.ariaValueText ?? element.ariaValueNow) === described.value) continue;
      this.record(press, writeTo(name, element.ariaValueNow ?? ""));
      return true;
    }
    return false;
  }

  /** Makes the call for a drag. Its end is looked up in the page as it was, since what is dragged now covers it. */
  private dragOf({ before, element, point }: Press, end: Point): Call {
    const [start_target = null] = listedControl(before, element) ?? [];
    const area = ({ described: { box } }: Listed) => box.width * box.height;
    const [[end_target = null] = []] = [...before.listing.listed]
      .filter(([name, each]) => name !== start_target && each.point && holds(each.described.box, end))
      .filter(([, each]) => each.role !== "canvas")
      .sort(([, a], [, b]) => area(a) - area(b));
    return {
      name: "drag",
      start_target,
      start_point_2d: toGrid(point),
      end_target,
      end_point_2d: toGrid(end),
      steps: 10,
    };
  }
}

/** Whether a click is always meant for this control. Text in a row or in a link to nowhere may only be selected. */
function isPlainButton({ element, role }: Listed): boolean {
  if (role === "link") return element.matches("[href]:not([href^='#'], [href^='javascript:'])");
  return declaredRole(element) !== null && role !== "slider" && role !== "treeitem";
}
