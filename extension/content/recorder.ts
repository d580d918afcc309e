/**
 * Turns what the user does in the page into calls.
 *
 * The agent's input is `isTrusted` too, so the recorder is off whenever the agent acts. The page is read as each gesture begins, before it has reacted, so a call always names an
 * element of the observation that it is sent with.
 */
import { type Call, control, type Point, tidy } from "../internal";
import { MAX_TEXT } from "../protocol.gen";
import { fingerprint } from "./changes";
import { elementAt, focused, overlayHost } from "./dom";
import { isField, textIn } from "./fields";
import type { PageMessage } from "./main";
import { type Page, type Reading, readPage } from "./page";
import { isSecret } from "./secrets";
import { listedAround } from "./targets";

const DRAG_PIXELS = 6;
const REACTION_MS = 300;

type Gesture = { before: Page; element: Element | null };
/** A call in the terms of one frame. The service worker puts it into those of the whole page. */
export type Recorded = { type: "recorded"; call: Call; before: Reading; secret: boolean };

export class Recorder {
  private on = false;
  private press: (Gesture & { point: Point; page: number }) | null = null;
  private key: Page | null = null;
  /** `text` is null until the field has really changed: Enter, too, announces an edit. */
  private typing: (Gesture & { text: string | null }) | null = null;
  private list: Gesture | null = null;
  /** Where the user last pressed the mouse or a key. */
  private touched: Element | null = null;

  constructor(private readonly send: (message: PageMessage) => void) {
    this.listen("pointerdown", (event) => this.pointerDown(event));
    this.listen("pointerup", (event) => this.pointerUp(event));
    this.listen("keydown", (event) => this.keyDown(event));
    this.listen("click", (event) => this.keyboardClick(event));
    this.listen("beforeinput", () => this.beginTyping());
    this.listen("input", () => this.changed());
    this.listen("focusout", () => this.flush());
    this.listen("pagehide", () => this.flush());
  }

  enable(on: boolean): void {
    this.on = on;
    if (!on) this.press = this.key = this.typing = this.list = this.touched = null;
  }

  /** Sends the text typed so far as one `write`. */
  flush(): void {
    if (!this.typing) return;
    const { before, element, text } = this.typing;
    this.typing = null;
    if (text === null) return;
    const secret = element !== null && isSecret(element);
    const message = secret ? "" : text.slice(0, MAX_TEXT);
    this.record(
      before,
      {
        name: "write",
        target: listed(before, element)?.[0] ?? null,
        message,
        point_2d: null,
        insert: null,
        passage: null,
      },
      secret,
    );
  }

  private listen<Type extends keyof WindowEventMap>(type: Type, handle: (event: WindowEventMap[Type]) => void) {
    addEventListener(
      type,
      (event) => {
        if (this.on && event.isTrusted && event.target !== overlayHost) handle(event);
      },
      true,
    );
  }

  private record(before: Page, call: Call, secret = false): void {
    this.send({ type: "recorded", call, before: before.reading, secret });
  }

  private pointerDown(event: PointerEvent): void {
    if (event.button !== 0) return;
    this.flush();
    const point = { x: event.clientX, y: event.clientY };
    this.key = null;
    this.touched = elementAt(point);
    this.press = { before: readPage(), element: elementAt(point), point, page: fingerprint() };
    if (this.press.element instanceof HTMLSelectElement) this.list = this.press;
  }

  // Not `click`: a label fires it twice, and a menu that closes on mousedown never does.
  private pointerUp(event: PointerEvent): void {
    if (!this.press) return;
    const { before, element, point, page } = this.press;
    this.press = null;
    const [name, pressed] = listed(before, element) ?? [null, null];
    const dragged = Math.hypot(event.clientX - point.x, event.clientY - point.y) > DRAG_PIXELS;
    if (dragged && (name === null || !getSelection()?.isCollapsed)) return; // selecting text, or a scroll bar
    if (isField(pressed) || pressed instanceof HTMLSelectElement) return; // the edit is what counts
    if (name !== null) {
      this.record(before, click(name, null));
      return;
    }
    // Nothing we list is there. It was a click on the background, unless the page reacts.
    const grid = (share: number) => Math.min(Math.max(Math.round(share * 1000), 0), 1000);
    setTimeout(() => {
      if (!this.on || fingerprint() === page) return;
      this.record(before, click(null, [grid(point.x / innerWidth), grid(point.y / innerHeight)]));
    }, REACTION_MS);
  }

  private keyDown(event: KeyboardEvent): void {
    const element = focused();
    this.key = null;
    this.touched = element;
    if (event.repeat || event.isComposing) return;
    if (event.key === "z" && (event.ctrlKey || event.metaKey)) {
      this.send(control("take_over", "", "keys"));
    } else if (element instanceof HTMLSelectElement) {
      this.list = { before: readPage(), element };
    } else if (!isField(element)) {
      if (/^(Enter| |Arrow.*)$/.test(event.key)) this.key = readPage();
    } else if (event.key === "Enter" && element instanceof HTMLInputElement) {
      this.flush();
      this.record(readPage(), { name: "press_keys", keys: ["Enter"], is_hotkey: false, presses: 1 });
    } else if (element instanceof HTMLInputElement && /^\d$/.test(event.key)) {
      this.beginTyping(); // date and time fields fire no `beforeinput`
    }
  }

  /** Enter or Space on a control, or an arrow key among radio buttons. */
  private keyboardClick(event: MouseEvent): void {
    const before = this.key;
    this.key = null;
    const name = before && listed(before, event.composedPath()[0] as Element)?.[0];
    if (before && name) this.record(before, click(name, null));
  }

  private beginTyping(): void {
    const element = focused();
    if (!isField(element) || this.typing?.element === element) return;
    this.flush();
    this.typing = { before: readPage(), element, text: null };
  }

  private changed(): void {
    const element = focused();
    if (isField(element)) {
      // A picker or autofill edits with no `beforeinput`. So does a script's `execCommand`, whose event is trusted.
      if (element.contains(this.touched)) this.beginTyping();
      if (this.typing?.element !== element) return;
      if (this.typing.text === null) this.send(control("take_over"));
      this.typing.text = textIn(element);
    } else if (element instanceof HTMLSelectElement && this.list) {
      const target = listed(this.list.before, element)?.[0];
      const option = tidy(element.selectedOptions[0]?.label);
      if (target) this.record(this.list.before, { name: "select", target, option });
    }
  }
}

function click(target: string | null, point_2d: [number, number] | null): Call {
  return { name: "click", target, point_2d, clicks: 1, button: "left" };
}

/** The listed control that input on `element` goes to, with its name. A click inside a container says too little. */
function listed({ listing }: Page, element: Element | null): [string, Element] | undefined {
  const [name, entry] = listedAround(listing, element) ?? [];
  return name && entry && !["list", "canvas"].includes(entry.role) ? [name, entry.element] : undefined;
}
