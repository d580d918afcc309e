/** Mouse and keyboard input: through the debugger, where pages cannot tell it from a person's, or else as DOM events. */
import type { Protocol } from "devtools-protocol";
import { CallFailed, type Point, sleep } from "../internal";
import { locate } from "./aim";
import { cdp } from "./cdp";
import { commandOf, keyNamed, SHORTCUT_KEY, withShortcutKey } from "./keys";
import type { Aim } from "./scene";
import type { TaskTab } from "./tab";

/** The longest text that is typed key by key. Longer text is inserted at once, like a paste. */
const MAX_TYPED = 80;
/** How long an editor is given to take in a change of focus or selection. */
const EDITOR_MS = 40;
const DRAG_STEP_MS = 12;
const SHIFT_BIT = 8;
const MODIFIER_BITS: Record<string, number> = { Alt: 1, Control: 2, Meta: 4, Shift: SHIFT_BIT };

type Button = "left" | "middle" | "right";

type Hands = {
  move(to: Aim): Promise<void>;
  click(at: Aim, button: Button, clicks: number, held?: string[]): Promise<void>;
  drag(from: Aim, to: Aim, steps: number): Promise<void>;
  wheel(at: Aim, deltaX: number, deltaY: number): Promise<void>;
  /** Holds the keys down in order, then lets go of them in reverse. */
  press(names: string[]): Promise<void>;
  /** Replaces the focused field's text. A line break is never sent as Enter, which could submit. */
  replaceText(frameId: number, text: string, isEditor: boolean): Promise<void>;
  /** Inserts text over the focused field's selection. An empty text deletes the selection. */
  insertText(frameId: number, text: string, isEditor: boolean): Promise<void>;
};

function checkNotHalted({ halted }: TaskTab): void {
  if (halted) throw new CallFailed(halted);
}

function trustedHands(tab: TaskTab): Hands {
  const { session } = tab.debugger;
  const mouse = (event: Protocol.Input.DispatchMouseEventRequest) => {
    if (event.type !== "mouseReleased") checkNotHalted(tab);
    if (event.type === "mousePressed") tab.expected.push(null);
    return tab.debugger.send("Input.dispatchMouseEvent", event);
  };
  const key = (event: Protocol.Input.DispatchKeyEventRequest) => tab.debugger.send("Input.dispatchKeyEvent", event);

  async function press(names: string[], meanwhile?: (modifiers: number) => Promise<void>): Promise<void> {
    checkNotHalted(tab);
    const keys = withShortcutKey(names.map(keyNamed));
    let modifiers = 0;
    for (const each of keys) {
      modifiers |= MODIFIER_BITS[each.key] ?? 0;
      const text = modifiers & ~SHIFT_BIT ? undefined : each.text;
      const isShortcut = (modifiers & ~SHIFT_BIT) === MODIFIER_BITS[SHORTCUT_KEY];
      const command = isShortcut && commandOf(each, !!(modifiers & SHIFT_BIT));
      const commands = command ? [command] : [];
      tab.expected.push(each.key);
      await key({ ...each, type: text ? "keyDown" : "rawKeyDown", text, modifiers, commands });
    }
    await meanwhile?.(modifiers);
    for (const each of keys.toReversed()) {
      modifiers &= ~(MODIFIER_BITS[each.key] ?? 0);
      await key({ ...each, type: "keyUp", text: undefined, modifiers });
    }
  }

  async function insertText(_frameId: number, text: string, isEditor: boolean): Promise<void> {
    if (isEditor) await sleep(EDITOR_MS);
    if (text === "") return press(["Backspace"]);
    // Typed key by key, an editor would add its closing brackets and expand its shortcuts.
    if (isEditor || text.length > MAX_TYPED || !/^[ -~]+$/.test(text)) {
      checkNotHalted(tab);
      return tab.debugger.send("Input.insertText", { text });
    }
    for (const character of text) await press([character]);
  }

  /** Drags along a path. An HTML5 drag is intercepted and played out, or the system would take over the mouse. */
  async function dragAlong(path: Point[]): Promise<void> {
    const over = async (type: "dragEnter" | "dragOver" | "drop", point: Point, data: Protocol.Input.DragData) =>
      tab.debugger.send("Input.dispatchDragEvent", { type, ...point, data });
    let entered = false;
    for (const point of path) {
      const data = tab.debugger.dragged;
      if (data) await over(entered ? "dragOver" : "dragEnter", point, data);
      else await mouse({ type: "mouseMoved", ...point, button: "left", buttons: 1 });
      entered = !!data;
      await sleep(DRAG_STEP_MS);
    }
    const [data, end] = [tab.debugger.dragged, path.at(-1) as Point];
    if (data)
      for (const type of [entered ? "dragOver" : "dragEnter", "dragOver", "drop"] as const) await over(type, end, data);
  }

  return {
    press,
    move: ({ point }) => mouse({ type: "mouseMoved", ...point }),
    wheel: ({ point }, deltaX, deltaY) => mouse({ type: "mouseWheel", ...point, deltaX, deltaY }),
    click: ({ point }, button, clicks, held = []) =>
      press(held, async (modifiers) => {
        for (let clickCount = 1; clickCount <= clicks; clickCount++) {
          await mouse({ type: "mousePressed", ...point, button, clickCount, modifiers });
          await mouse({ type: "mouseReleased", ...point, button, clickCount, modifiers });
        }
      }),
    async drag({ point: from }, { point: to }, steps) {
      const along = (share: number) => ({ x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share });
      tab.debugger.dragged = null;
      await cdp(session, "Input.setInterceptDrags", { enabled: true });
      try {
        await mouse({ type: "mouseMoved", ...from });
        await mouse({ type: "mousePressed", ...from, button: "left", clickCount: 1 });
        await dragAlong([...Array.from({ length: steps }, (_, step) => along((step + 1) / steps)), to]);
      } finally {
        await cdp(session, "Input.setInterceptDrags", { enabled: false });
        await mouse({ type: "mouseReleased", ...to, button: "left", clickCount: 1 });
      }
    },
    async replaceText(frameId, text, isEditor) {
      // By the shortcut, since an editor may keep a selection of its own, or show only part of its text.
      await sleep(isEditor ? EDITOR_MS : EDITOR_MS / 2);
      await press([SHORTCUT_KEY, "a"]);
      await insertText(frameId, text, isEditor);
    },
    insertText,
  };
}

function syntheticHands(tab: TaskTab): Hands {
  return {
    move: ({ frameId, local }) => tab.ask(frameId, "fakeMove", local),
    click: ({ frameId, local }, button, clicks, held = []) =>
      tab.ask(frameId, "fakeClick", local, ["left", "middle", "right"].indexOf(button), clicks, held),
    insertText: (frameId, text) => tab.ask(frameId, "fakeInsert", text),
    drag: () => Promise.reject(new CallFailed("dragging needs Chrome's debugger, which cannot attach here")),
    wheel: ({ frameId, local }, deltaX, deltaY) => tab.ask(frameId, "fakeWheel", local, deltaX, deltaY),
    replaceText: (frameId, text) => tab.ask(frameId, "fakeText", text),
    async press(names) {
      checkNotHalted(tab);
      const keys = names.map((name) => keyNamed(name).key);
      await tab.ask((await locate(tab, null, null)).part.frameId, "fakePress", keys.at(-1) ?? "", keys);
    },
  };
}

/** Picks trusted or synthetic input. Ask for each gesture: a password manager may add its frame at any click. */
export function handsFor(tab: TaskTab): Hands {
  checkNotHalted(tab);
  return tab.debugger.attached ? trustedHands(tab) : syntheticHands(tab);
}
