/** Handles the keys that are meant for Backseat, and reports any input that arrives while the agent acts. */
import { control, type Shown, shortcutOf, swallow } from "../internal";
import { closest, focused } from "./dom";
import { isField } from "./fields";
import { send } from "./outbox";
import type { Overlay } from "./overlay";

export class Keys {
  private shown: Shown | null = null;
  /** Whether the user moved the focus with Tab or an arrow key, so that their Enter is meant for the page. */
  private tabbed = false;

  constructor(private readonly overlay: Overlay) {
    addEventListener("keydown", (event) => event.isTrusted && !event.isComposing && this.keyDown(event), true);
    addEventListener("pointerdown", (event) => event.isTrusted && this.pointerDown(), true);
  }

  show(shown: Shown | null): void {
    if (shown?.phase !== this.shown?.phase && shown?.phase !== "user") this.tabbed = false;
    this.shown = shown;
  }

  private pointerDown(): void {
    this.tabbed = false;
    this.report(null);
  }

  /** Reports a press while the agent acts. Its input is trusted too, so only the service worker knows whose it is. */
  private report(key: string | null): void {
    if (this.shown?.phase === "acting") send({ type: "pressed", key });
  }

  private keyDown(event: KeyboardEvent): void {
    if (!this.shown) return;
    const { phase, proposal } = this.shown;
    const shortcut = shortcutOf(event, this.shown);
    if ((event.code === "KeyS" && event.altKey && event.shiftKey) || (event.key === "Escape" && phase === "thinking")) {
      swallow(event);
      this.overlay.answer(control("stop"));
    } else if (shortcut) {
      swallow(event);
      if (shortcut === "remark") this.overlay.focusRemark();
      else this.overlay.answer(control(shortcut));
    } else if (event.key === "Enter" && event.repeat && phase !== "user" && phase !== "paused") {
      swallow(event); // still held from allowing a step, it would send whatever the agent has focused since
    } else if (phase === "acting") {
      const mayBeTheAgents = proposal?.calls.some((call) => call.name === "press_keys");
      if (event.key === "Enter" && !mayBeTheAgents)
        swallow(event); // a second tap of the Enter that allowed this
      else if (!event.repeat) this.report(event.key);
    } else if (
      event.key === "Tab" ||
      (event.key.startsWith("Arrow") && (phase === "user" || focused() !== document.body))
    ) {
      this.tabbed = true;
    } else if (event.key === "Enter") {
      this.enter(event, phase === "paused");
    }
  }

  private enter(event: KeyboardEvent, paused: boolean): void {
    const element = focused();
    const isInList = closest(element, "[role=menu], [role=listbox], [aria-haspopup][aria-expanded=true]") !== null;
    const isWorking = this.shown?.phase === "user" && (isInList || event.ctrlKey || event.metaKey || event.shiftKey);
    const meantForPage = paused || isWorking || isField(element) || element instanceof HTMLSelectElement || this.tabbed;
    if (!this.overlay.hasFocus && !event.altKey && meantForPage) return;
    swallow(event);
    if (!event.repeat) this.overlay.submit();
  }
}
