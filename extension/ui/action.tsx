/** A change that is sent to the backend, and what came of it. */
import { useRef, useState } from "preact/hooks";
import { messageOf } from "../internal";
import type { Notice } from "../protocol.gen";
import { ask } from "./api";

export function Problem({ text }: { text: string }) {
  return text ? (
    <p class="problem" role="alert">
      {text}
    </p>
  ) : null;
}

/** Returns the fields of a submitted form, and keeps the browser from sending it. */
export function fieldsOf(event: SubmitEvent): Record<string, string> {
  event.preventDefault();
  return Object.fromEntries(
    [...new FormData(event.currentTarget as HTMLFormElement)].map(([name, value]) => [name, `${value}`]),
  );
}

export function useAction(onDone: () => void) {
  const [state, setState] = useState({ busy: false, notice: "", problem: "" });
  const pending = useRef(new Map<string, Promise<boolean>>()).current;
  const send = async (path: string, body: object): Promise<boolean> => {
    setState({ busy: true, notice: "", problem: "" });
    try {
      const answer = await ask<Partial<Notice> | null>(path, body);
      setState({ busy: false, notice: answer?.text ?? "", problem: "" });
      onDone();
      return true;
    } catch (error) {
      setState({ busy: false, notice: "", problem: messageOf(error) });
      return false;
    }
  };
  /** Sends a change, unless the same one is already on its way. */
  const act = (path: string, body: object): Promise<boolean> => {
    const key = JSON.stringify([path, body]);
    const sent = pending.get(key) ?? send(path, body).finally(() => pending.delete(key));
    pending.set(key, sent);
    return sent;
  };
  const outcome = state.notice ? (
    <p class="notice" role="status">
      {state.notice}
    </p>
  ) : (
    <Problem text={state.problem} />
  );
  return { act, busy: state.busy, outcome };
}
