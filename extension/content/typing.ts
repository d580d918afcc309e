/** Gathers what the user types into one field, or does to one slider or picker, into one `write`. */
import { MAX_TEXT } from "../protocol.gen";
import { isAllSelected, wholeTextOf } from "./editors";
import { editBetween } from "./edits";
import { isField, isPicker, isSlider } from "./fields";
import { type Page, readPage } from "./page";
import { isSecret } from "./secrets";
import { listedControl, type Steps, writeTo } from "./steps";

/** How long to wait for the new text of an editor that handles a key itself, and so fires no `input`. */
const EDITOR_MS = 50;

type Session = {
  before: Page;
  field: HTMLElement;
  /** The field's text at the start and now, or null where it is not known. */
  start: string | null;
  text: string | null;
  /** Whether all of the earlier text was selected or deleted on the way. */
  isRewrite: boolean;
  /** The last key's character, until it has gone into the field. */
  pending: string;
  isDeleting: boolean;
  hasChanged: boolean;
};

export function contentOf(field: HTMLElement): string | null {
  if (isPicker(field)) return field.value;
  return isSlider(field) ? field.ariaValueNow : wholeTextOf(field);
}

export class Typing {
  private session: Session | null = null;
  /** The text that a field was last given as a whole. A change to that is the user's second thought, and no edit. */
  private written = new WeakMap<Element, string>();

  constructor(private readonly steps: Steps) {}

  get field(): HTMLElement | null {
    return this.session?.field ?? null;
  }

  /** Whether the user is changing a text that was there before. */
  get isAmending(): boolean {
    return !!this.session && !this.replacesAll(this.session);
  }

  reset(): void {
    this.session = null;
    this.written = new WeakMap();
  }

  /** Starts or continues the session for a field. Call this before the field changes. */
  begin(field: HTMLElement, before?: Page): Session {
    this.catchUp();
    if (this.session?.field === field) return this.session;
    this.flush();
    const start = contentOf(field);
    const state = { isRewrite: false, pending: "", isDeleting: false, hasChanged: false };
    this.session = { before: before ?? readPage(), field, start, text: start, ...state };
    return this.session;
  }

  /** Notes that a key, a paste or the like is about to change the text. */
  expectEdit(field: HTMLElement, isDeleting: boolean, character?: string): void {
    const session = this.begin(field);
    session.isRewrite ||= isField(field) && isAllSelected(field);
    session.isDeleting = isDeleting;
    session.pending = character ?? session.pending;
    if (!session.hasChanged) setTimeout(() => this.session === session && this.catchUp(), EDITOR_MS);
  }

  /** Notes that the field has changed. A picker or autofill gives no warning, so the earlier text is not known. */
  changed(field: HTMLElement): void {
    const session = this.session?.field === field ? this.session : Object.assign(this.begin(field), { start: null });
    session.pending = "";
    this.note(session, contentOf(field), true);
  }

  /** Reads the field again. If the page has taken the text away, as a field for tags does at a comma, that ends it. */
  catchUp(): void {
    const { session } = this;
    if (!session?.field.isConnected) return;
    const now = contentOf(session.field);
    if (now === "" && session.text && !session.isDeleting) this.flushAs(session.text + session.pending);
    else if (now !== session.text) this.note(session, now, now !== session.start);
  }

  /** Sends the text typed so far. True if there was any. */
  flush(): boolean {
    this.catchUp();
    return this.flushAs(this.session?.text ?? null);
  }

  /** Ends the session and sends `text` as what was typed. If a key emptied the field, pass what it held before. */
  flushAs(text: string | null): boolean {
    const { session } = this;
    this.session = null;
    if (!session) return false;
    const { before, field, start, isRewrite, hasChanged } = session;
    if (text === null) {
      if (hasChanged) this.steps.miss("What you typed was not recorded, because this editor does not tell its text.");
      return false;
    }
    if (text === start && !(hasChanged && isRewrite)) return false;
    const write = writeTo(listedControl(before, field)?.[0] ?? null, "");
    if (isSecret(field)) {
      this.steps.record({ before, call: write, secret: true });
      return true;
    }
    const edit = editBetween(this.replacesAll(session) ? "" : (start ?? ""), text);
    if (!edit.insert && !edit.passage) this.written.set(field, text);
    if (Math.max(edit.message.length, edit.passage?.length ?? 0) > MAX_TEXT)
      this.steps.miss(`That text was not recorded, because it is longer than ${MAX_TEXT} characters.`);
    else this.steps.record({ before, call: { ...write, ...edit } });
    return true;
  }

  private replacesAll({ field, start, isRewrite }: Session): boolean {
    const isValue = !isField(field) || isPicker(field) || field.matches("[type=number]");
    return isRewrite || isValue || !start?.trim() || this.written.get(field) === start;
  }

  private note(session: Session, text: string | null, hasChanged: boolean): void {
    if (hasChanged && !session.hasChanged) this.steps.takeOver();
    session.hasChanged ||= hasChanged;
    session.isRewrite ||= text === "";
    session.text = text;
  }
}
