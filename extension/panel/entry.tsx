import { useId, useState } from "preact/hooks";
import { MAX_SENTENCE } from "../protocol.gen";

export type Other = { button: string; title: string; onSubmit: (text: string) => void };
type Props = {
  label: string;
  placeholder: string;
  button: string;
  /** Whether this is the one thing to do on this screen: it gets the focus and the strong button. */
  main?: boolean;
  isOff?: boolean;
  /** Why the submit button cannot be used, if only the `others` can. */
  whyNot?: string;
  /** The text and its setter, if the owner keeps the text, and clears it once it is sent. */
  draft?: [text: string, setText: (text: string) => void];
  onSubmit: (text: string) => void;
  /** Further buttons that act on the text. */
  others?: Other[];
};

/** A labelled text box that is sent with Enter or with its button. */
export function Entry({ label, placeholder, button, main, isOff, whyNot, draft, onSubmit, others = [] }: Props) {
  const id = useId();
  const own = useState("");
  const [text, setText] = draft ?? own;
  const submit = (event: Event) => {
    event.preventDefault();
    if (text.trim() && !whyNot) onSubmit(text.trim());
  };
  return (
    <form class={main ? "entry" : "entry slim"} onSubmit={submit}>
      <label for={id}>{label}</label>
      <textarea
        id={id}
        rows={2}
        maxLength={MAX_SENTENCE}
        placeholder={placeholder}
        value={text}
        autofocus={main}
        disabled={isOff}
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={(event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && submit(event)}
      />
      <div class="row">
        {others.map((other) => (
          <button
            type="button"
            key={other.button}
            title={other.title}
            disabled={!text.trim()}
            onClick={() => other.onSubmit(text.trim())}
          >
            {other.button}
          </button>
        ))}
        <button type="submit" class={main ? "primary" : ""} title={whyNot} disabled={isOff || !!whyNot}>
          {button}
        </button>
      </div>
    </form>
  );
}
