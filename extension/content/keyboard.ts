/** Turns the user's keys into calls: typing, taking a suggestion, working a control, or a shortcut. */
import type { Call } from "../internal";
import { documentVersion, fingerprint } from "./changes";
import { closest, focused } from "./dom";
import { codeEditorOf, isField, isPicker, isSlider } from "./fields";
import { type Page, readPage } from "./page";
import { clickOn, hasOpened, listedControl, modifiersOf, REACTION_MS, type Steps } from "./steps";
import { markedOption, OPTION } from "./suggestions";
import { contentOf, type Typing } from "./typing";

const NAMED = /^(Enter|Tab|Escape|Backspace|Delete|Insert|Home|End|Page(Up|Down)|Arrow\w+|F([1-9]|1[0-2]))$/;
const CARET = /^(Home|End|Page(Up|Down)|Arrow\w+)$/;
/** The letters that select or edit text, with Control or Command. */
const EDITING = /^[acvxyz]$/i;
const BROWSERS = /^([acdfghjlnprtw\d+=-]|Tab|Page(Up|Down))$/i;
const PRESSED_BY_ENTER = /^(button|link|tab|option|menuitem.*)$/;
const PRESSED_BY_SPACE = /^(button|checkbox|radio|switch|tab|option|menuitem.*)$/;

function isChord(event: KeyboardEvent): boolean {
  return (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
}

function isCharacter(event: KeyboardEvent): boolean {
  return [...event.key].length === 1 && !isChord(event);
}

/** Whether the browser acts on this key, as for copying, finding or reloading, unless the page takes it. */
function isBrowsers({ key, ctrlKey, metaKey, altKey }: KeyboardEvent): boolean {
  return ((ctrlKey || metaKey) && BROWSERS.test(key)) || /^F(3|5|6|11|12)$/.test(key) || (altKey && CARET.test(key));
}

function pressOf(event: KeyboardEvent): Call {
  const held = event.getModifierState("AltGraph") ? [] : modifiersOf(event);
  const keys = [...held, event.key === " " ? "Space" : event.key] as [string];
  return { name: "press_keys", keys, is_hotkey: held.length > 0, presses: 1 };
}

export class Keyboard {
  /** The page as it was before the user began to type where they are now. */
  private arrival: { element: Element; page: Page } | null = null;
  /** The page before the last key outside a field, in case the browser makes a click of that key. */
  private beforeKey: Page | null = null;
  private hasSubmitted = false;

  constructor(
    private readonly steps: Steps,
    private readonly typing: Typing,
  ) {}

  reset(): void {
    this.arrival = this.beforeKey = null;
  }

  submitted(): void {
    this.hasSubmitted = true;
  }

  /** Records a click that the browser made of a key: an arrow key among radio buttons, or an access key. */
  clicked(event: MouseEvent): void {
    const before = event.detail === 0 && this.beforeKey;
    const name = before && listedControl(before, event.composedPath()[0] as Element)?.[0];
    this.beforeKey = null;
    if (!before || !name) return;
    this.steps.cancel();
    this.steps.record({ before, call: clickOn(name) });
  }

  down(event: KeyboardEvent): void {
    const element = focused() ?? document.documentElement;
    const { key } = event;
    this.beforeKey = null;
    if (event.isComposing || !(NAMED.test(key) || [...key].length === 1)) return;
    if (isSlider(element) && CARET.test(key)) {
      this.steps.settle();
      this.typing.expectEdit(element, true);
    } else if (isField(element) && !element.hasAttribute("readonly")) this.inField(event, element);
    else if (!event.repeat || CARET.test(key)) this.outsideFields(event, element);
  }

  private inField(event: KeyboardEvent, field: HTMLElement): void {
    const { steps, typing } = this;
    const { key } = event;
    const isShortcut = (event.ctrlKey || event.metaKey) && !event.altKey && EDITING.test(key);
    const deletes = key === "Backspace" || key === "Delete" || (isShortcut && /[xyz]/i.test(key));
    const edits = isCharacter(event) || deletes || (isShortcut && /v/i.test(key));
    const isLine = field instanceof HTMLInputElement;
    const isVertical = key === "ArrowDown" || key === "ArrowUp";
    steps.settle(edits || isShortcut || (CARET.test(key) && !(isLine && isVertical)) ? "typing" : "gesture");

    if (edits || (isLine && isVertical && (isPicker(field) || field.type === "number"))) {
      if (this.arrival?.element !== field) this.arrival = { element: field, page: typing.begin(field).before };
      typing.expectEdit(field, deletes, isCharacter(event) ? key : "");
    } else if (isLine && isVertical) this.arrow(event, field);
    else if (CARET.test(key)) {
      // Changes in two places of a text are two edits.
      if (typing.isAmending && key !== "ArrowLeft" && key !== "ArrowRight") typing.flush();
    } else if (isShortcut || key === "Insert") typing.catchUp();
    else this.command(event, field);
  }

  /** Records a key in a field that may do more than change its text: Enter, Tab, Escape or a shortcut. */
  private command(event: KeyboardEvent, field: HTMLElement): void {
    const { steps, typing } = this;
    const [before, print, { key }] = [readPage(), fingerprint(), event];
    const isLine = field instanceof HTMLInputElement;
    // In plain text, all that a completion leaves is its text.
    const mayTake = (key === "Enter" || key === "Tab") && modifiersOf(event).length === 0;
    const earlier = this.arrival?.element === field ? this.arrival.page : null;
    const isRich = field.isContentEditable && !codeEditorOf(field);
    const option = mayTake && (isLine || isRich) ? markedOption(field, before, isLine ? earlier : null) : null;
    const mayEdit = key !== "Escape" && !option && !(isLine && (key === "Enter" || key === "Tab"));
    const text = contentOf(field);
    const hadTyped = !mayEdit && typing.flush();
    if (mayEdit) Object.assign(typing.begin(field, before), { pending: "", isDeleting: false });
    const press = { before, call: pressOf(event) };
    if (!mayEdit && !option && key !== "Tab") {
      steps.record(press);
      return;
    }
    this.hasSubmitted = false;
    steps.defer(REACTION_MS, (cause) => {
      const now = field.isConnected ? contentOf(field) : text;
      const isEmptied = !now?.trim() && !!text?.trim();
      if (mayEdit && now !== text && !isEmptied && cause !== "reacted") return typing.catchUp();
      const commits = hadTyped || (mayEdit && typing.flushAs(text));
      // An Enter that also sent the form did more than a click on the option would.
      const isTaken = key === "Enter" ? !this.hasSubmitted || event.defaultPrevented : now !== text;
      if (option && isTaken) steps.record({ before, call: clickOn(option), takesOption: true });
      else if (key !== "Tab") {
        if (event.defaultPrevented || !isBrowsers(event)) steps.record(press);
      } else if (cause === "reacted" || event.defaultPrevented || now !== text || fingerprint() !== print)
        steps.record(press);
      else steps.hold(press, commits ? "commit" : "move");
    });
  }

  /** Records an arrow key in a list or in the field of one. It may open the list, or move its mark. */
  private arrow(event: KeyboardEvent, owner: Element): void {
    this.typing.flush();
    const [before, print, version] = [readPage(), fingerprint(), documentVersion()];
    if (this.arrival?.element !== owner) this.arrival = { element: owner, page: before };
    const press = { before, call: pressOf(event) };
    this.steps.defer(null, (cause) => {
      if (cause === "reacted" || hasOpened(before, print)) this.steps.record(press);
      else if (event.defaultPrevented || documentVersion() !== version || focused() !== owner)
        this.steps.hold(press, "arrow");
    });
  }

  private outsideFields(event: KeyboardEvent, element: Element): void {
    const { steps } = this;
    const { key } = event;
    steps.settle();
    if (element instanceof HTMLSelectElement && key !== "Tab" && !isChord(event)) return; // the choice is what counts
    if (/^Arrow/.test(key) && closest(element, "[role=menu], [role=listbox], [role=combobox], [aria-haspopup]")) {
      this.arrow(event, element);
      return;
    }
    this.typing.flush();
    const [before, print, version] = [readPage(), fingerprint(), documentVersion()];
    const target = modifiersOf(event).length === 0 ? this.pressedBy(key, element, before) : null;
    if (target) {
      const takesOption = OPTION.test(before.listing.listed.get(target)?.role ?? "");
      steps.record({ before, call: clickOn(target), takesOption });
      return;
    }
    const press = { before, call: pressOf(event) };
    const hasSecretField = before.reading.observation.elements.some(({ states }) => states.includes("secret"));
    if (isCharacter(event) && key !== " " && hasSecretField) {
      // It may be a password that has missed its field.
      steps.defer(REACTION_MS, () => {
        if (event.defaultPrevented || fingerprint() !== print)
          steps.miss("That key was not recorded, because the page has a field for a secret.");
      });
      return;
    }
    const scrolls = CARET.test(key) || key === " ";
    const isPaste = (event.ctrlKey || event.metaKey) && /^v$/i.test(key);
    const isSure = !scrolls && !isPaste && key !== "Tab" && !isBrowsers(event);
    const scrolled = scrollY;
    this.beforeKey = key === "Enter" ? null : before;
    steps.defer(isSure ? 0 : REACTION_MS, (cause) => {
      this.beforeKey = null;
      const isStill = scrolls && scrollY === scrolled && !event.shiftKey && !event.altKey;
      const hasActed = isStill && (cause === "reacted" || documentVersion() !== version);
      if (isSure || hasActed || (event.defaultPrevented && !isPaste)) steps.record(press);
      else if (key === "Tab" && hasOpened(before, print)) steps.record(press);
      else if (key === "Tab") steps.hold(press, "move");
    });
  }

  /** The name of the control that this key works as a click would. */
  private pressedBy(key: string, element: Element, page: Page): string | null {
    if (key !== "Enter" && key !== " ") return null;
    const option = markedOption(element, page, null);
    const [name = null, entry] = listedControl(page, element) ?? [];
    const isDeclared = element.matches("a, button, input, summary, [role]") && entry?.element === element;
    return option ?? (isDeclared && (key === " " ? PRESSED_BY_SPACE : PRESSED_BY_ENTER).test(entry.role) ? name : null);
  }
}
