/** What the user has typed and not yet sent to the running task. It goes with their next answer, and no later one. */
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { control, offerOf, type PanelMessage, type UserInput, WRITING, withRemark } from "../internal";
import type { Status } from "../protocol.gen";
import type { Edits } from "../ui/offer";

/** A state that is back at its start whenever the key is another. */
export function useStateOf<Value>(key: unknown, initial: Value): [Value, (value: Value) => void] {
  const [kept, keep] = useState({ key, value: initial });
  return [kept.key === key ? kept.value : initial, (value) => keep({ key, value })];
}

export function useAnswering(status: Status | null, send: (message: PanelMessage) => void) {
  const [text, setText] = useStateOf(status?.episode_id, "");
  const [edits, setEdits] = useStateOf<Edits>(status && offerOf(status)?.id, new Map());
  const proposalId = status?.phase === "proposing" ? status.proposal?.id : undefined;
  const [edit, setEdit] = useStateOf<{ index: number; text: string } | null>(proposalId, null);
  const answer = (input: UserInput | null) => {
    const inputs = status ? withRemark(text.trim(), input, status) : [];
    for (const each of inputs) send(each);
    if (inputs[0]?.type === "remarked") setText("");
  };
  /** Whether the next step is the user's own edit, which a remark that is being typed must not hold back. */
  const isOwnStep = useRef(false);
  const sendEdit = () => {
    if (!edit || !proposalId) return;
    isOwnStep.current = true;
    send({ type: "edit", proposalId, ...edit });
  };
  useLayoutEffect(() => {
    if (status?.phase === "acting" && text.trim() && !isOwnStep.current) send(control("pause", WRITING));
    isOwnStep.current = false;
  }, [status?.phase]);
  const proposed = status?.proposal?.blanks?.find(({ name }) => name === `${edit?.index}`)?.value;
  return {
    text,
    setText,
    answer,
    edits,
    setEdits,
    edit,
    setEdit,
    sendEdit,
    isEdited: !!edit && edit.text !== proposed,
  };
}

export type Answering = ReturnType<typeof useAnswering>;
