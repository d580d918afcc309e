import type { Offer } from "../protocol.gen";
import { blanksOf, chosen, sentenceOf, textOf } from "../ui/offer";
import type { Answering } from "./answering";
import { BlankField } from "./blank";

/** A routine that a new wording may mean, with its values to check. Yes and No are among the controls. */
export function Question({ offer, answering: { edits, setEdits, answer } }: { offer: Offer; answering: Answering }) {
  const submit = (event: Event) => {
    event.preventDefault();
    answer(chosen(offer, true, edits));
  };
  return (
    <form onSubmit={submit}>
      <p class="sentence">{sentenceOf(offer, edits)}</p>
      {blanksOf(offer).map((blank) => (
        <BlankField
          key={blank.name}
          blank={blank}
          text={textOf(blank, edits)}
          onInput={(text) => setEdits(new Map(edits).set(blank.name, text))}
        />
      ))}
      {/* Enter in a field needs it. */}
      <button type="submit" hidden />
    </form>
  );
}
