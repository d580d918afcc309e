/** The bottom of the panel while a task runs. Each button keeps its place in every phase, so that none moves. */
import { useEffect, useRef } from "preact/hooks";
import {
  control,
  goOn,
  keysOf,
  offerOf,
  offersAlike,
  permitChoice,
  STOP_KEY,
  shortcutOf,
  type UserInput,
  wordingOf,
} from "../internal";
import type { Status } from "../protocol.gen";
import { blanksOf, chosen, isComplete } from "../ui/offer";
import type { Answering } from "./answering";
import { Entry } from "./entry";

export function Controls({ status, answering }: { status: Status; answering: Answering }) {
  const { phase, asking, teaching } = status;
  const { text, setText, answer, edits, isEdited, sendEdit } = answering;
  const offer = offerOf(status);
  const primary = isEdited ? "Use this value" : (wordingOf(status).primary ?? (teaching ? "Finish" : "Allow"));
  const next = offer ? isComplete(blanksOf(offer), edits) && chosen(offer, true, edits) : goOn(status);
  const first = useRef<HTMLButtonElement>(null);
  // So that Enter allows. Never taken from the page, nor from a remark being typed, nor for a task that came up by
  // itself while the user may be typing.
  useEffect(() => {
    if (status.origin === "user" && document.hasFocus() && document.activeElement === document.body)
      first.current?.focus();
  }, [phase, status.proposal?.id]);
  useEffect(() => {
    const pressed = (event: KeyboardEvent) => {
      const shortcut = shortcutOf(event, status);
      if (!shortcut) return;
      event.preventDefault();
      if (shortcut === "remark") document.querySelector<HTMLElement>("footer textarea")?.focus();
      else answer(control(shortcut));
    };
    addEventListener("keydown", pressed);
    return () => removeEventListener("keydown", pressed);
  }, [phase, answer]);
  const button = (place: string, label: string, input: UserInput | false | null, title?: string) => (
    <button type="button" class={place} title={title} disabled={!input} onClick={() => input && answer(input)}>
      {label}
    </button>
  );
  const choice = phase === "proposing" && !isEdited && permitChoice(status);
  const canTakeOver = (phase === "proposing" || phase === "thinking") && !teaching;
  return (
    <footer>
      <div class="controls">
        <button
          type="button"
          class="primary"
          ref={first}
          disabled={!next}
          onKeyDown={(event) => event.repeat && event.preventDefault()}
          onClick={() => (isEdited ? sendEdit() : next && answer(next))}
        >
          {primary}
        </button>
        {offer
          ? button("reject", "No", chosen(offer, false, edits))
          : button("reject", "Reject", phase === "proposing" && control("reject"), keysOf("reject"))}
        {choice && button("permit", choice.label, goOn(status, false, choice.permit), choice.title)}
        {offersAlike(status) && !isEdited && button("alike", "Do all like this", goOn(status, true))}
        {button("take", "Take over", canTakeOver && control("take_over"), keysOf("take_over"))}
        {button("pause", "Pause", phase !== "paused" && control("pause"))}
        {button("stop", "Stop", control("stop"), STOP_KEY)}
      </div>
      <Entry
        label={asking && !offer ? "Your answer" : "Remark"}
        placeholder={asking ? "Never a password: type those into the page" : "Tell it what to do differently"}
        button="Send"
        isOff={teaching || (!!offer && !text)}
        draft={[text, setText]}
        onSubmit={() => answer(null)}
      />
    </footer>
  );
}
