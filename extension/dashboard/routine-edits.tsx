/** The forms with which a routine is changed. Each opens in place, and shows its own refusal. */
import type { ComponentChildren } from "preact";
import { useEffect, useId, useRef, useState } from "preact/hooks";
import type { Blank, Editing, RoutineDetail, StepRow } from "../protocol.gen";
import { fieldsOf, useAction } from "../ui/action";

export type Props = { routine: RoutineDetail; reload: () => void };
type Fields = Record<string, string>;
type Request = [path: string, body: object];
/** A button, and the form that it opens. */
type Edit = { label: string; form: ComponentChildren; confirm?: string; request: (fields: Fields) => Request };

function editing({ id, version }: RoutineDetail, change: Editing["change"]): Request {
  return [`routines/${id}/edit`, { version, change }];
}

function Field({ label, name, value, lines }: { label: string; name: string; value: string; lines?: boolean }) {
  const id = useId();
  return (
    <label class="field wide" for={id}>
      {label}
      {lines || value.includes("\n") ? (
        <textarea id={id} name={name} rows={4} defaultValue={value} />
      ) : (
        <input id={id} name={name} defaultValue={value} autocomplete="off" />
      )}
    </label>
  );
}

type EditableProps = Props & { what: string; edits: Edit[]; children: ComponentChildren };

/** A part of the routine, beside the buttons that change it. */
function Editable({ routine, reload, what, edits, children }: EditableProps) {
  // The edit is kept as it was opened, so that its version is the one which the user saw.
  const [open, setOpen] = useState<Edit | null>(null);
  const { act, busy, outcome } = useAction(reload);
  const [refused, setRefused] = useState(false);
  const form = useRef<HTMLFormElement>(null);
  const show = (edit: Edit | null) => {
    setOpen(edit);
    setRefused(false);
  };
  useEffect(() => form.current?.querySelector<HTMLElement>("input, textarea, button")?.focus(), [open]);
  useEffect(() => show(null), [routine.version]);
  const submit = async (event: SubmitEvent) => {
    if (open && (await act(...open.request(fieldsOf(event))))) show(null);
    else setRefused(true);
  };
  return (
    <div class="stack">
      <div class="title">
        <div>{children}</div>
        <div class="row small">
          {edits.map((edit) => (
            <button type="button" key={edit.label} aria-label={`${edit.label}: ${what}`} onClick={() => show(edit)}>
              {edit.label}
            </button>
          ))}
        </div>
      </div>
      {open && (
        <form class="card" key={open.label} ref={form} onSubmit={submit}>
          {open.form}
          {refused && outcome}
          <div class="row">
            <button type="submit" class="primary" disabled={busy}>
              {open.confirm ?? "Save"}
            </button>
            <button type="button" onClick={() => show(null)}>
              Cancel
            </button>
          </div>
        </form>
      )}
    </div>
  );
}

export function Name(props: Props) {
  const { id, name, sentence } = props.routine;
  const rename: Edit = {
    label: "Rename",
    form: <Field label="Name (leave it empty to use the sentence)" name="name" value={name === sentence ? "" : name} />,
    request: (fields) => [`routines/${id}/name`, fields],
  };
  return (
    <Editable {...props} what="the routine" edits={[rename]}>
      <h2>{name}</h2>
    </Editable>
  );
}

export function Sentence(props: Props) {
  const { routine } = props;
  const reword: Edit = {
    label: "Edit",
    form: <Field label="Sentence, with each parameter in [brackets]" name="sentence" value={routine.sentence} />,
    request: ({ sentence = "" }) => editing(routine, { kind: "reword", sentence }),
  };
  return (
    <Editable {...props} what="the sentence" edits={[reword]}>
      {routine.sentence} <span class="quiet">its own sentence</span>
    </Editable>
  );
}

/** The fields that make a constant a parameter. The sentence follows the name, until the user words it themselves. */
function NewParameter({ sentence, constant }: { sentence: string; constant: string }) {
  const [name, setName] = useState("");
  const [own, setOwn] = useState<string | null>(null);
  const around = sentence.split(constant);
  const suggested = around.length === 2 ? around.join(`[${name}]`) : `${sentence} with ${name} "[${name}]"`;
  return (
    <>
      <label class="field">
        Name of the parameter
        <input name="name" required value={name} onInput={(event) => setName(event.currentTarget.value)} />
      </label>
      <label class="field wide">
        New sentence, with that name in [brackets]
        <input
          name="sentence"
          value={own ?? (name ? suggested : sentence)}
          onInput={(event) => setOwn(event.currentTarget.value)}
        />
      </label>
    </>
  );
}

export function Step({ row, step, ...props }: Props & { row: StepRow; step: number }) {
  const [{ routine }, { text, constant, writes }] = [props, row];
  const edits: Edit[] = [];
  if (constant !== null)
    edits.push(
      {
        label: "Change",
        form: <Field label="Always use" name="text" value={constant} />,
        request: ({ text = "" }) => editing(routine, { kind: "change_constant", step, text }),
      },
      {
        label: "Make a parameter",
        form: <NewParameter sentence={routine.sentence} constant={constant} />,
        request: ({ name = "", sentence = "" }) => editing(routine, { kind: "make_parameter", step, name, sentence }),
      },
    );
  edits.push({
    label: "Remove",
    form: <p>The routine will leave this step out. You can undo that under Versions.</p>,
    confirm: "Remove the step",
    request: () => editing(routine, { kind: "remove_step", step }),
  });
  return (
    <Editable {...props} what={`step ${step}`} edits={edits}>
      {text} {writes && <span class="quiet">sends a change to the site</span>}
    </Editable>
  );
}

export function Parameter({ blank, ...props }: Props & { blank: Blank }) {
  const { name, label, value, choices, is_list } = blank;
  const fix: Edit = {
    label: "Make a constant",
    form: (
      <Field label={`Always use${is_list ? " (one on each line)" : ""}`} name="text" value={value} lines={is_list} />
    ),
    request: ({ text = "" }) => editing(props.routine, { kind: "make_constant", name, text }),
  };
  const facts = [
    label !== name && label,
    is_list && "a list",
    `shown with “${is_list ? value.replaceAll("\n", "”, “") : value}”`,
    choices.length > 0 && `${choices.length} options`,
  ];
  return (
    <Editable {...props} what={name} edits={[fix]}>
      [{name}] <span class="quiet">{facts.filter(Boolean).join(" · ")}</span>
    </Editable>
  );
}
