/** Input as DOM events, for a tab that the debugger cannot attach to. Pages see it as untrusted, and some ignore it. */
import type { Point } from "../internal";
import { closest, elementAt, elementsIn, focused, isShown, lineage } from "./dom";
import { isField } from "./fields";
import { canScroll } from "./scrolling";

const BUBBLING = { bubbles: true, cancelable: true, composed: true };
const FOCUSABLE = "a[href], button, input, select, textarea, [tabindex], [contenteditable]";

function fire(point: Point, types: string[], init: MouseEventInit = {}): boolean {
  const full = {
    ...BUBBLING,
    ...init,
    clientX: point.x,
    clientY: point.y,
    view: window,
    isPrimary: true,
    pointerType: "mouse",
  };
  const events = types.map((type) => new (type.startsWith("pointer") ? PointerEvent : MouseEvent)(type, full));
  const element = elementAt(point);
  return events.map((event) => element?.dispatchEvent(event)).every(Boolean);
}

export function move(point: Point): void {
  fire(point, ["pointerover", "mouseover", "mouseenter", "pointermove", "mousemove"]);
}

export function click(point: Point, button: number, clicks: number, held: string[] = []): void {
  const [ctrlKey, shiftKey, altKey, metaKey] = ["Control", "Shift", "Alt", "Meta"].map((each) => held.includes(each));
  const init = { button, ctrlKey, shiftKey, altKey, metaKey };
  for (let detail = 1; detail <= clicks; detail++) {
    const focusable = closest(elementAt(point), FOCUSABLE);
    if (fire(point, ["pointerdown", "mousedown"], { ...init, detail }) && focusable instanceof HTMLElement)
      focusable.focus();
    fire(point, ["pointerup", "mouseup", ["click", "auxclick", "contextmenu"][button] ?? "click"], { ...init, detail });
  }
  if (clicks > 1) fire(point, ["dblclick"]);
}

export function wheel(point: Point, left: number, top: number): void {
  (lineage(elementAt(point)).find(canScroll) ?? window).scrollBy({ left, top, behavior: "instant" });
}

/** Replaces the focused field's text. Editors and frameworks hear only the old `execCommand` as they do typing. */
export function replaceText(text: string): void {
  document.execCommand("selectAll");
  insertText(text);
}

export function insertText(text: string): void {
  document.execCommand(text ? "insertText" : "delete", false, text);
}

/** Offers the text to the focused editor as a paste, without the clipboard. False if the editor does not take it. */
export function paste(text: string): boolean {
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", text);
  return focused()?.dispatchEvent(new ClipboardEvent("paste", { ...BUBBLING, clipboardData })) === false;
}

/** Sends a key press. A made-up key does nothing by itself, so what the common ones would do is done here. */
export function press(key: string, held: string[]): void {
  const element = focused() ?? document.body;
  const [ctrlKey, shiftKey, altKey, metaKey] = ["Control", "Shift", "Alt", "Meta"].map((each) => held.includes(each));
  const init = { ...BUBBLING, key, ctrlKey, shiftKey, altKey, metaKey, keyCode: key === "Enter" ? 13 : 0 };
  if (element.dispatchEvent(new KeyboardEvent("keydown", init)) && !ctrlKey && !metaKey) {
    if (key === "Tab") {
      const stops = [...elementsIn(document)].filter(
        (each) => each instanceof HTMLElement && each.tabIndex >= 0 && isShown(each),
      );
      (stops[stops.indexOf(element) + (shiftKey ? -1 : 1)] as HTMLElement | undefined)?.focus();
    } else if (key === "Enter" && element instanceof HTMLInputElement && isField(element)) {
      element.form?.requestSubmit(element.form.querySelector<HTMLElement>("button:not([type]), [type=submit]"));
    } else if (isField(element)) {
      if (key === "Backspace") document.execCommand("delete");
      else if (key.length === 1 || key === "Enter")
        document.execCommand("insertText", false, key === "Enter" ? "\n" : key);
    } else if ((key === "Enter" || key === " ") && element instanceof HTMLElement) {
      element.click();
    }
  }
  element.dispatchEvent(new KeyboardEvent("keyup", init));
}
