/** The routines of the site in the active tab, each as a form. */
import { useState } from "preact/hooks";
import { clip } from "../internal";
import type { RoutineRow } from "../protocol.gen";
import { Grant } from "../ui/grant";
import type { Edits } from "../ui/offer";
import { BlankField } from "./blank";

type Actions = { reload: () => void; run: (routine: RoutineRow, values: Record<string, string>) => void };

/** The most routines that are all unfolded. With more, only the newest is. */
const MAX_UNFOLDED = 2;
/** What was typed, by routine. The forms go while a task runs, and their text must outlast one that fails. */
const typed = new Map<string, Edits>();

function Form({ routine, reload, run }: Actions & { routine: RoutineRow }) {
  const { id, name, parameters } = routine;
  const [edits, setEdits] = useState<Edits>(typed.get(id) ?? new Map());
  const edit = (parameter: string, text: string) => {
    const next = new Map(typed.get(id)).set(parameter, text);
    typed.set(id, next);
    setEdits(next);
  };
  const submit = (event: Event) => {
    event.preventDefault();
    run(routine, Object.fromEntries(parameters.map((each) => [each.name, edits.get(each.name) ?? ""])));
  };
  return (
    <form aria-label={name} onSubmit={submit}>
      {parameters.map((blank) => (
        <BlankField
          key={blank.name}
          blank={blank}
          text={edits.get(blank.name) ?? ""}
          placeholder={`e.g. ${clip(blank.value, 80)}`}
          onInput={(text) => edit(blank.name, text)}
        />
      ))}
      <Grant routine={routine} reload={reload} />
      <div class="row">
        <button type="submit" class="primary">
          Run
        </button>
        <a href={`dashboard.html#routines/${id}`} target="_blank" rel="noopener">
          See its steps
        </a>
      </div>
    </form>
  );
}

export function Routines({ routines, ...actions }: Actions & { routines: RoutineRow[] }) {
  if (routines.length === 0)
    return <p class="quiet">This site has no routines yet. Teach a task once, and it appears here as a form.</p>;
  return (
    <section class="routines" aria-label="Routines">
      <h2>Routines for this site</h2>
      {routines.map((routine, index) => (
        <details
          class="card routine"
          key={routine.id}
          open={routines.length <= MAX_UNFOLDED || index === 0 || typed.has(routine.id) || undefined}
        >
          <summary>{routine.name}</summary>
          {routine.disabled ? <p class="quiet">{routine.disabled}</p> : <Form routine={routine} {...actions} />}
        </details>
      ))}
    </section>
  );
}
