import { useId } from "preact/hooks";
import { type Blank, MAX_SENTENCE } from "../protocol.gen";

type Props = { blank: Blank; text: string; placeholder?: string; onInput: (text: string) => void };

/** One parameter of a routine, as a labelled field. */
export function BlankField({ blank, text, placeholder, onInput }: Props) {
  const id = useId();
  const field = {
    id,
    placeholder,
    required: true,
    maxLength: MAX_SENTENCE,
    value: text,
    onInput: (event: { currentTarget: { value: string } }) => onInput(event.currentTarget.value),
  };
  return (
    <div class="field">
      <label for={id}>
        {blank.label} {blank.is_list && <span class="quiet">one on each line</span>}
      </label>
      {blank.is_list || blank.value.includes("\n") ? (
        <textarea {...field} rows={3} />
      ) : (
        <input {...field} list={blank.choices.length > 0 ? `${id}-choices` : undefined} autocomplete="off" />
      )}
      <datalist id={`${id}-choices`}>
        {blank.choices.map((choice) => (
          <option key={choice} value={choice} />
        ))}
      </datalist>
    </div>
  );
}
