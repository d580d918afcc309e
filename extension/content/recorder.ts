/**
 * Turns what the user does in the page into calls.
 *
 * The agent's input is `isTrusted` too, so the recorder is off whenever the agent acts. The page is read as each
 * gesture begins, before it has reacted, so a call always names an element of the observation that it is sent with.
 */
import { control, FILE_MISSED } from "../internal";
import { focused, overlayHost } from "./dom";
import { isField, isPicker, labelOf } from "./fields";
import { Keyboard } from "./keyboard";
import { send } from "./outbox";
import { type Page, readPage } from "./page";
import { Pointer } from "./pointer";
import { type Cause, listedControl, Steps, writeTo } from "./steps";
import { Typing } from "./typing";

export class Recorder {
  private on = false;
  private readonly steps = new Steps();
  private readonly typing = new Typing(this.steps);
  private readonly pointer = new Pointer(this.steps, this.typing);
  private readonly keyboard = new Keyboard(this.steps, this.typing);
  /** The native list that the user is working, as it was before their last press. */
  private list: { before: Page; element: HTMLSelectElement; wasEmpty: boolean } | null = null;
  /** Where the user last pressed the mouse or a key. */
  private touched: Element | null = null;

  constructor() {
    this.listen("pointerdown", (event) => this.pointerDown(event));
    this.listen("mousedown", (event) => this.pointer.counted(event));
    this.listen("pointermove", (event) => this.pointer.moved(event));
    this.listen("pointerup", (event) => this.pointer.up(event));
    this.listen("contextmenu", (event) => this.pointer.contextMenu(event));
    this.listen("drop", (event) => this.pointer.dropped(event));
    this.listen("dragend", (event) => this.pointer.dropped(event));
    this.listen("keydown", (event) => this.keyDown(event));
    this.listen("click", (event) => this.keyboard.clicked(event));
    this.listen("submit", () => this.keyboard.submitted());
    this.listen("beforeinput", ({ inputType }) => this.expectEdit(/^(delete|history)/.test(inputType)));
    this.listen("cut", () => this.expectEdit(true));
    this.listen("paste", (event) => this.paste(event));
    this.listen("input", (event) => this.changed(event));
    this.listen("focusout", () => this.leaveField());
    this.listen("beforeunload", () => this.leavePage());
    this.listen("pagehide", () => this.flush());
    this.hearOwnNavigations();
  }

  enable(on: boolean): void {
    if (this.on && !on) this.flush(); // a click may still be waiting for its second
    this.on = on;
    if (on) return;
    for (const part of [this.steps, this.typing, this.pointer, this.keyboard]) part.reset();
    this.list = this.touched = null;
  }

  /** Sends all that the user has done so far. */
  flush(cause: Cause = "gesture"): void {
    this.steps.settle(cause);
    this.typing.flush();
    this.steps.finish();
  }

  private listen<Type extends keyof WindowEventMap>(type: Type, handle: (event: WindowEventMap[Type]) => void) {
    const isUsers = (event: Event) => this.on && event.isTrusted && event.target !== overlayHost;
    addEventListener(type, (event) => isUsers(event) && handle(event), true);
  }

  /** Reports the page's own navigations. The service worker takes `history.back()` or `reload()` for the user's. */
  private hearOwnNavigations(): void {
    if (window !== top) return;
    window.navigation?.addEventListener("navigate", ({ isTrusted, userInitiated, navigationType, destination }) => {
      if (!this.on || !isTrusted) return;
      const isByBrowser = userInitiated && (navigationType === "traverse" || navigationType === "reload");
      if (!userInitiated) send({ type: "steered", url: destination.url });
      if (!destination.sameDocument) this.steps.settle(isByBrowser ? "gesture" : "reacted");
      else if (isByBrowser) this.leavePage();
    });
  }

  /** Sends the page as it is left. If that is by the address bar or by Back, it is the page before that call. */
  private leavePage(): void {
    this.flush();
    if (window === top) send({ type: "leaving", before: readPage().reading });
  }

  private leaveField(): void {
    if (!this.typing.field || isPicker(this.typing.field)) return;
    this.steps.settle();
    this.typing.flush();
  }

  private pointerDown(event: PointerEvent): void {
    const before = this.pointer.down(event);
    this.touched = event.composedPath()[0] as Element;
    this.noteList(listedControl(before, this.touched)?.[1].element ?? null, () => before);
  }

  private keyDown(event: KeyboardEvent): void {
    this.touched = focused();
    if (event.key === "z" && (event.ctrlKey || event.metaKey) && !event.repeat) send(control("take_over", "", "keys"));
    this.keyboard.down(event);
    this.noteList(this.touched, readPage);
  }

  private noteList(element: Element | null, page: () => Page): void {
    if (element instanceof HTMLSelectElement)
      this.list = { before: page(), element, wasEmpty: element.selectedOptions.length === 0 };
  }

  private expectEdit(isDeleting: boolean): void {
    const field = focused();
    if (!isField(field)) return;
    // A key has settled what came before it, and may itself be undecided.
    if (this.typing.field !== field) this.steps.settle("typing");
    this.typing.expectEdit(field, isDeleting);
  }

  private paste(event: ClipboardEvent): void {
    const { files = [], types = [] } = event.clipboardData ?? {};
    if (files.length > 0 && !types.includes("text/plain"))
      this.steps.miss("The file that you pasted was not recorded.");
    else if (isField(focused())) this.expectEdit(false);
    else this.steps.miss("What you pasted was not recorded, because it did not go into a field.");
  }

  private changed(event: Event): void {
    const [element, source] = [focused(), event.composedPath()[0] as Element];
    if (source instanceof HTMLInputElement && source.type === "file") this.steps.miss(FILE_MISSED);
    else if (this.list && [source, element].includes(this.list.element)) this.chose();
    else if (isPicker(source) && source === this.typing.field) this.typing.changed(source);
    else if (source instanceof HTMLInputElement && source !== element) {
      // The browser has filled in the rest of the form.
      const { form } = (this.touched ?? {}) as Partial<HTMLInputElement>;
      if (isField(source) && form && form === source.form) this.typing.changed(source);
    } else if (isField(element) || isPicker(element)) {
      // A script's `execCommand` fires a trusted event too, so the user must have been there.
      if (element === this.typing.field || element.contains(this.touched)) this.typing.changed(element);
    }
  }

  /** Records a choice in a native list. Of several choices, `select` adds one and `write` sets all, one to a line. */
  private chose(): void {
    if (!this.list) return;
    const { before, element, wasEmpty } = this.list;
    const target = listedControl(before, element)?.[0];
    const labels = [...element.selectedOptions].map(labelOf);
    this.steps.settle();
    this.list.wasEmpty = false;
    if (!target) this.steps.miss("That choice was not recorded, because Backseat could not tell its list.");
    else if (element.multiple && !(wasEmpty && labels.length === 1))
      this.steps.record({ before, call: writeTo(target, labels.join("\n")) });
    else this.steps.record({ before, call: { name: "select", target, option: labels[0] ?? "" } });
  }
}
