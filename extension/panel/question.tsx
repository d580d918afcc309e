import { useState } from "preact/hooks";
import { control, STOP_KEY, type UserInput } from "../internal";
import type { Offer } from "../protocol.gen";
import { blanksOf, chosen, type Edits, isComplete, sentenceOf, textOf } from "../ui/offer";
import { BlankField } from "./blank";

/** A routine that a new wording may mean, with its values to check. */
export function Question({ offer, send }: { offer: Offer; send: (input: UserInput) => void }) {
  const [edits, setEdits] = useState<Edits>(new Map());
  const blanks = blanksOf(offer);
  const submit = (event: Event) => {
    event.preventDefault();
    send(chosen(offer, true, edits));
  };
  return (
    <form onSubmit={submit}>
      <p class="sentence">{sentenceOf(offer, edits)}</p>
      {blanks.map((blank) => (
        <BlankField
          key={blank.name}
          blank={blank}
          text={textOf(blank, edits)}
          onInput={(text) => setEdits((old) => new Map(old).set(blank.name, text))}
        />
      ))}
      <div class="row">
        <button type="submit" class="primary" disabled={!isComplete(blanks, edits)}>
          Yes
        </button>
        <button type="button" onClick={() => send(chosen(offer, false, edits))}>
          No
        </button>
        <button type="button" class="stop" title={STOP_KEY} onClick={() => send(control("stop"))}>
          Stop
        </button>
      </div>
    </form>
  );
}
