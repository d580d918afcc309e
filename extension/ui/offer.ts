/** The question "Is this what you mean?", as far as the panel and the overlay share it. */
import type { UserInput } from "../internal";
import type { Blank, Offer } from "../protocol.gen";

/** What the user has typed, by parameter name. */
export type Edits = Map<string, string>;

/** Lists each of the offer's parameters once, though the sentence may name it twice. */
export function blanksOf({ parts }: Offer): Blank[] {
  const blanks = parts.filter((part) => typeof part !== "string");
  return [...new Map(blanks.map((blank) => [blank.name, blank])).values()];
}

export function textOf(blank: Blank, edits: Edits): string {
  return edits.get(blank.name) ?? blank.value;
}

export function isComplete(blanks: Blank[], edits: Edits): boolean {
  return blanks.every((blank) => textOf(blank, edits).trim());
}

function changed(offer: Offer, edits: Edits): [name: string, value: string][] {
  const blanks = blanksOf(offer).filter((blank) => textOf(blank, edits) !== blank.value);
  return blanks.map((blank) => [blank.name, textOf(blank, edits).trim()]);
}

/** The sentence with the values as they now stand in the fields. */
export function sentenceOf(offer: Offer, edits: Edits): string {
  if (changed(offer, edits).length === 0) return offer.sentence;
  const spoken = (blank: Blank) => {
    const text = textOf(blank, edits).trim();
    return (blank.is_list ? text.split(/\s*\n\s*/).join(", ") : text) || "…";
  };
  return offer.parts.map((part) => (typeof part === "string" ? part : spoken(part))).join("");
}

export function chosen(offer: Offer, yes: boolean, edits: Edits): UserInput {
  return { type: "chosen", offer_id: offer.id, yes, values: yes ? Object.fromEntries(changed(offer, edits)) : {} };
}
