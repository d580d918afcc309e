/** Mouse and keyboard input that pages cannot tell from a person's. */
import type { Protocol } from "devtools-protocol";
import { CallFailed, type Point } from "../internal";
import { cdp } from "./cdp";
import type { TaskTab } from "./tab";

/** Longer text is inserted at once, like a paste. */
const MAX_TYPED = 80;

const KEY_CODES: Record<string, number> = {
  Backspace: 8,
  Tab: 9,
  Enter: 13,
  Shift: 16,
  Control: 17,
  Alt: 18,
  Escape: 27,
  Space: 32,
  PageUp: 33,
  PageDown: 34,
  End: 35,
  Home: 36,
  ArrowLeft: 37,
  ArrowUp: 38,
  ArrowRight: 39,
  ArrowDown: 40,
  Delete: 46,
  Meta: 91,
};
const ALIASES: Record<string, string> = {
  " ": "Space",
  return: "Enter",
  esc: "Escape",
  ctrl: "Control",
  cmd: "Meta",
  command: "Meta",
  del: "Delete",
};
const MODIFIER_BITS: Record<string, number> = { Alt: 1, Control: 2, Meta: 4, Shift: 8 };

type Key = { key: string; code: string; windowsVirtualKeyCode: number; text?: string };

function keyNamed(name: string): Key {
  const wanted = (ALIASES[name.toLowerCase()] ?? name).toLowerCase();
  const entry = Object.entries(KEY_CODES).find(([code]) => [wanted, `arrow${wanted}`].includes(code.toLowerCase()));
  if (entry) {
    const [code, windowsVirtualKeyCode] = entry;
    const text = { Enter: "\r", Space: " " }[code];
    return { key: code === "Space" ? " " : code, code, windowsVirtualKeyCode, text };
  }
  if ([...name].length !== 1) throw new CallFailed(`there is no key called "${name}"`);
  const upper = name.toUpperCase();
  const code = /^[A-Z]$/.test(upper) ? `Key${upper}` : /^\d$/.test(name) ? `Digit${name}` : "";
  return { key: name, code, windowsVirtualKeyCode: code ? upper.charCodeAt(0) : 0, text: name };
}

/** Holds the keys down in order, then lets go of them in reverse. */
export async function pressTogether(tab: TaskTab, names: string[]): Promise<void> {
  const keys = names.map(keyNamed);
  const dispatch = (event: Protocol.Input.DispatchKeyEventRequest) =>
    tab.unlessFrozen(() => cdp(tab.id, "Input.dispatchKeyEvent", event));
  let modifiers = 0;
  for (const key of keys) {
    modifiers |= MODIFIER_BITS[key.key] ?? 0;
    const text = modifiers & 7 ? undefined : key.text;
    await dispatch({ ...key, type: text ? "keyDown" : "rawKeyDown", text, modifiers });
  }
  for (const key of keys.toReversed()) {
    modifiers &= ~(MODIFIER_BITS[key.key] ?? 0);
    await dispatch({ ...key, type: "keyUp", text: undefined, modifiers });
  }
}

/** Replaces the selection with the text. A line break is never sent as Enter, which could submit. */
export async function type(tab: TaskTab, text: string): Promise<void> {
  if (text === "") return pressTogether(tab, ["Delete"]);
  if (text.length > MAX_TYPED || !/^[ -~]+$/.test(text)) {
    return tab.unlessFrozen(() => cdp(tab.id, "Input.insertText", { text }));
  }
  for (const character of text) await pressTogether(tab, [character]);
}

function mouse(tab: TaskTab, event: Protocol.Input.DispatchMouseEventRequest): Promise<void> {
  return tab.unlessFrozen(() => cdp(tab.id, "Input.dispatchMouseEvent", event));
}

export function moveTo(tab: TaskTab, point: Point): Promise<void> {
  return mouse(tab, { type: "mouseMoved", ...point });
}

export async function click(tab: TaskTab, point: Point, button: Protocol.Input.MouseButton, clicks: number) {
  await moveTo(tab, point);
  for (let clickCount = 1; clickCount <= clicks; clickCount++) {
    await mouse(tab, { type: "mousePressed", ...point, button, clickCount });
    await mouse(tab, { type: "mouseReleased", ...point, button, clickCount });
  }
}

export async function drag(tab: TaskTab, from: Point, to: Point, steps: number): Promise<void> {
  await moveTo(tab, from);
  await mouse(tab, { type: "mousePressed", ...from, button: "left", clickCount: 1 });
  for (let step = 1; step <= steps; step++) {
    const [x, y] = [from.x + ((to.x - from.x) * step) / steps, from.y + ((to.y - from.y) * step) / steps];
    await mouse(tab, { type: "mouseMoved", x, y, button: "left", buttons: 1 });
  }
  await mouse(tab, { type: "mouseReleased", ...to, button: "left", clickCount: 1 });
}

export function wheel(tab: TaskTab, point: Point, deltaX: number, deltaY: number): Promise<void> {
  return mouse(tab, { type: "mouseWheel", ...point, deltaX, deltaY });
}
