/** The overlay's part of "Is this what you mean?": the filled sentence, and a field for each value. */
import type { UserInput } from "../internal";
import { type Blank, MAX_SENTENCE, type Offer } from "../protocol.gen";
import { blanksOf, chosen, type Edits, isComplete, sentenceOf } from "../ui/offer";

export function make<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

export class Question {
  readonly node = make("div", "question");
  private readonly sentence = make("div", "sentence");
  private offer: Offer | null = null;
  private edits: Edits = new Map();

  /** `yes` is the button that is kept disabled while a value is missing. */
  constructor(private readonly yes: HTMLButtonElement) {}

  /** Shows the offer, or nothing for null. What has been typed stays for as long as the offer does. */
  show(offer: Offer | null): void {
    this.node.hidden = !offer;
    if (offer?.id === this.offer?.id) return;
    [this.offer, this.edits] = [offer, new Map()];
    this.node.replaceChildren(this.sentence, ...(offer ? blanksOf(offer) : []).map((blank) => this.fieldFor(blank)));
    this.refresh();
  }

  /** Returns the answer to send, or null for a Yes that lacks a value. */
  answer(yes: boolean): UserInput | null {
    return this.offer && !(yes && this.yes.disabled) ? chosen(this.offer, yes, this.edits) : null;
  }

  private refresh(): void {
    this.sentence.textContent = this.offer ? sentenceOf(this.offer, this.edits) : "";
    this.yes.disabled = !!this.offer && !isComplete(blanksOf(this.offer), this.edits);
  }

  private fieldFor({ name, label, value, choices, is_list }: Blank): HTMLElement {
    const field = is_list || value.includes("\n") ? make("textarea") : make("input");
    Object.assign(field, { value, required: true, maxLength: MAX_SENTENCE, autocomplete: "off" });
    field.addEventListener("input", () => {
      this.edits.set(name, field.value);
      this.refresh();
    });
    const suggestions = Object.assign(make("datalist"), { id: `choices-${name}` });
    suggestions.append(...choices.map((choice) => Object.assign(make("option"), { value: choice })));
    if (choices.length > 0) field.setAttribute("list", suggestions.id);
    const holder = make("label", "", is_list ? `${label} (one on each line)` : label);
    holder.append(field, suggestions);
    return holder;
  }
}
