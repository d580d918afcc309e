/** Says what a past turn should have been: its steps, picked from what that page offered, or a remark. */
import { useId, useState } from "preact/hooks";
import type { Call } from "../internal";
import { type Element, MAX_CALLS_PER_TURN, MAX_SENTENCE, type TurnRow } from "../protocol.gen";

/** A call as the form builds it. Arguments that are left out take their defaults. */
type Draft = Pick<Call, "name"> & { target?: string | null; message?: string; option?: string };
type Step = { call: Draft; words: string };
type Props = {
  turn: TurnRow;
  busy: boolean;
  onSubmit: (revision: { calls: Draft[] } | { remark: string }) => void;
  onCancel: () => void;
};

const FINISH: Step = { call: { name: "done" }, words: "Finish the task" };

function stepOn({ name: target, options, states, value }: Element): Step {
  if (options.length > 0)
    return { call: { name: "select", target, option: options[0] }, words: `Choose in “${target}”` };
  if (states.includes("editable"))
    return { call: { name: "write", target, message: value ?? "" }, words: `Type into “${target}”` };
  return { call: { name: "click", target }, words: `Click “${target}”` };
}

type StepProps = { step: Step; number: number; turn: TurnRow; onChange: (step: Step | null) => void };

function StepField({ step, number, turn, onChange }: StepProps) {
  const usable = turn.elements.filter(({ states }) => !states.includes("secret") && !states.includes("disabled"));
  const offered = [...usable.map(stepOn), FINISH];
  const { call } = step;
  const index = offered.findIndex((each) => each.call.name === call.name && each.call.target === call.target);
  const change = (part: Partial<Draft>) => onChange({ ...step, call: { ...call, ...part } });
  return (
    <li>
      <div class="row">
        <select
          aria-label={`Step ${number}`}
          value={index}
          onChange={(event) => onChange(offered[Number(event.currentTarget.value)] ?? step)}
        >
          {index < 0 && <option value={-1}>{step.words}</option>}
          {offered.map(({ words }, place) => (
            <option key={place} value={place}>
              {words}
            </option>
          ))}
        </select>
        {call.name === "write" && (
          <input
            aria-label={`Text of step ${number}`}
            value={call.message}
            onInput={(event) => change({ message: event.currentTarget.value })}
          />
        )}
        {call.name === "select" && index >= 0 && (
          <select
            aria-label={`Option of step ${number}`}
            value={call.option}
            onChange={(event) => change({ option: event.currentTarget.value })}
          >
            {usable[index]?.options.map((option) => (
              <option key={option}>{option}</option>
            ))}
          </select>
        )}
        <button type="button" aria-label={`Remove step ${number}`} onClick={() => onChange(null)}>
          Remove
        </button>
      </div>
    </li>
  );
}

/** The remark to begin with. A proposal opens with its steps, even if a remark in the page turned it down. */
function remarkOf({ id, remark, taught }: TurnRow): string {
  if (!remark && taught?.turn_id !== id) return "";
  return taught?.remark ?? remark ?? "";
}

export function Correction({ turn, busy, onSubmit, onCancel }: Props) {
  const id = useId();
  const { taught } = turn;
  const { calls, lines } = taught?.calls.length ? taught : turn;
  const [steps, setSteps] = useState<Step[]>(calls.map((call, index) => ({ call, words: lines[index] ?? "" })));
  const [remark, setRemark] = useState(remarkOf(turn));
  const deleted = taught?.lessons.filter(({ keep }) => keep !== "always") ?? [];
  const [first] = turn.elements.filter(({ states }) => !states.includes("secret"));
  const hasSteps = !turn.remark && turn.asked === null;
  const submit = (event: Event) => {
    event.preventDefault();
    onSubmit(remark.trim() ? { remark } : { calls: steps.map(({ call }) => call) });
  };
  return (
    <form onSubmit={submit}>
      {hasSteps && (
        <fieldset disabled={!!remark.trim()}>
          <legend>The right steps</legend>
          <ol>
            {steps.map((step, index) => (
              <StepField
                key={index}
                step={step}
                number={index + 1}
                turn={turn}
                onChange={(changed) => setSteps(changed ? steps.with(index, changed) : steps.toSpliced(index, 1))}
              />
            ))}
          </ol>
          <button
            type="button"
            disabled={steps.length >= MAX_CALLS_PER_TURN}
            onClick={() => setSteps([...steps, first ? stepOn(first) : FINISH])}
          >
            Add a step
          </button>
        </fieldset>
      )}
      <label for={id}>{hasSteps ? "Or say it in words" : "Your remark"}</label>
      <textarea
        id={id}
        rows={2}
        required={turn.asked !== null}
        maxLength={MAX_SENTENCE}
        value={remark}
        onInput={(event) => setRemark(event.currentTarget.value)}
      />
      {taught && (
        <p class="quiet">
          This takes the place of what you taught here before.
          {deleted.length > 0 &&
            deleted.length < taught.lessons.length &&
            ` What you deleted stays deleted: ${deleted.map(({ text }) => text).join("; ")}.`}
        </p>
      )}
      <div class="row">
        <button type="submit" class="primary" disabled={busy}>
          Teach it this
        </button>
        <button type="button" onClick={onCancel}>
          Cancel
        </button>
      </div>
    </form>
  );
}
