/** The steps that Backseat wants to take, who made them, and their values to edit. */
import { useEffect, useRef } from "preact/hooks";
import { control, type PanelMessage, sourceOf } from "../internal";
import type { Blank, LessonCard, Status } from "../protocol.gen";
import { MAX_SENTENCE } from "../protocol.gen";
import { useAction } from "../ui/action";
import { fromMaker } from "../ui/makers";
import type { Answering } from "./answering";

type Props = { status: Status; answering: Answering; send: (message: PanelMessage) => void };

function Value({ blank, answering: { edit, setEdit, sendEdit, isEdited } }: { blank: Blank; answering: Answering }) {
  const index = Number(blank.name);
  const form = useRef<HTMLFormElement>(null);
  useEffect(() => form.current?.querySelector<HTMLElement>("select, textarea")?.focus(), []);
  const field = {
    "aria-label": `New value for ${blank.label}`,
    value: edit?.text ?? "",
    onInput: (event: { currentTarget: { value: string } }) => setEdit({ index, text: event.currentTarget.value }),
    onKeyDown: (event: KeyboardEvent) => {
      if (event.key === "Escape") setEdit(null);
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      isEdited ? sendEdit() : setEdit(null);
    },
  };
  return (
    <form ref={form}>
      {blank.choices.length > 0 ? (
        <select {...field}>
          {[...new Set([...blank.choices, blank.value])].map((choice) => (
            <option key={choice}>{choice}</option>
          ))}
        </select>
      ) : (
        <textarea {...field} rows={blank.value.length > 40 ? 4 : 1} maxLength={MAX_SENTENCE} />
      )}
      <p class="quiet">A new value counts as a correction. Only this field is set.</p>
    </form>
  );
}

function Lesson({ lesson: { id, text }, status, send }: Omit<Props, "answering"> & { lesson: LessonCard }) {
  // A pause withdraws the proposal without blame, and the next one is made without the lesson.
  const { act, busy, outcome } = useAction(() => {
    for (const action of ["pause", "resume"] as const) send(control(action));
  });
  return (
    <>
      <div class="saved">
        <p class="quiet">With your lesson: {text}</p>
        <button
          type="button"
          aria-label={`Drop the lesson: ${text}`}
          title="It is no longer used, and is trained out. The dashboard can bring it back."
          disabled={busy || status.phase !== "proposing"}
          onClick={() => act(`lessons/${id}`, { keep: "discard" })}
        >
          Drop
        </button>
      </div>
      {outcome}
    </>
  );
}

export function Proposal({ status, answering, send }: Props) {
  const { proposal, phase } = status;
  if (!proposal) return null;
  const { edit, setEdit } = answering;
  return (
    <>
      <p class="quiet">{sourceOf(status) || fromMaker(proposal.maker)}</p>
      {proposal.warning && <p class="note">{proposal.warning}</p>}
      <ol>
        {proposal.lines.map((line, index) => {
          const blank = phase === "proposing" && proposal.blanks?.find(({ name }) => name === `${index}`);
          const isOpen = edit?.index === index;
          return (
            <li key={index}>
              <div class="saved">
                <span>{line}</span>
                {blank && (
                  <button
                    type="button"
                    aria-label={`${isOpen ? "Keep" : "Change"} the value for ${blank.label}`}
                    onClick={() => setEdit(isOpen ? null : { index, text: blank.value })}
                  >
                    {isOpen ? "Keep" : "Change"}
                  </button>
                )}
              </div>
              {blank && isOpen && <Value blank={blank} answering={answering} />}
            </li>
          );
        })}
      </ol>
      {proposal.lessons?.map((lesson) => (
        <Lesson key={lesson.id} lesson={lesson} status={status} send={send} />
      ))}
    </>
  );
}
