/** The routines of the site in the active tab, as suggestions. Each unfolds into a form, to run or to schedule. */
import { useState } from "preact/hooks";
import { clip } from "../internal";
import { MAX_SENTENCE, type RoutineRow } from "../protocol.gen";
import { useAction } from "../ui/action";
import { Grant } from "../ui/grant";
import type { Edits } from "../ui/offer";
import { DAYS, ScheduleList, type Schedules } from "../ui/schedules";
import { BlankField } from "./blank";
import type { Starting } from "./start";

type Actions = { reload: () => void; starting: Starting; schedules: Schedules; profile: string | null };

/** What was typed, by routine. The forms go while a task runs, and their text must outlast one that fails. */
const typed = new Map<string, Edits>();

function When() {
  return (
    <fieldset class="stack">
      <legend>When</legend>
      <div class="days">
        {DAYS.map((day, index) => (
          <label key={day}>
            <input type="checkbox" name="when-day" value={index} defaultChecked={index < 5} />
            {day}
          </label>
        ))}
      </div>
      <input type="time" name="when-time" aria-label="Time of day" required defaultValue="09:00" />
      <p class="quiet">
        It runs in a tab of its own, while Backseat and this browser are open, and notifies you. A run that is missed is
        offered to you.
      </p>
    </fieldset>
  );
}

function Form({ routine, reload, starting, schedules, profile }: Actions & { routine: RoutineRow }) {
  const { id, name, parameters } = routine;
  const [edits, setEdits] = useState<Edits>(typed.get(id) ?? new Map());
  const edit = (parameter: string, text: string) => {
    const next = new Map(typed.get(id)).set(parameter, text);
    typed.set(id, next);
    setEdits(next);
  };
  const [isScheduling, setScheduling] = useState(false);
  const { act, busy, outcome } = useAction(() => {
    setScheduling(false);
    schedules.reload();
  });
  const submit = (event: Event) => {
    event.preventDefault();
    const values = Object.fromEntries(parameters.map((each) => [each.name, edits.get(each.name) ?? ""]));
    if (!isScheduling) return void starting.start(clip(name, MAX_SENTENCE), false, { routine: { id, values } });
    const form = event.currentTarget as HTMLFormElement;
    const fields = new FormData(form);
    const days = fields.getAll("when-day").map(Number);
    const box = form.querySelector("[name=when-day]") as HTMLInputElement;
    box.setCustomValidity(days.length === 0 ? "Tick at least one day." : "");
    const isValid = box.reportValidity();
    box.setCustomValidity("");
    if (isValid) void act("schedules", { routine_id: id, profile, values, days, time: fields.get("when-time") });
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
      {isScheduling && <When />}
      <div class="row">
        <button type="submit" class="primary" disabled={busy}>
          {isScheduling ? "Add the schedule" : "Run"}
        </button>
        <button type="button" onClick={() => setScheduling(!isScheduling)}>
          {isScheduling ? "Cancel" : "Schedule"}
        </button>
        <a href={`dashboard.html#routines/${id}`} target="_blank" rel="noopener">
          See its steps
        </a>
      </div>
      {outcome}
      <ScheduleList {...schedules} schedules={schedules.schedules.filter(({ routine_id }) => routine_id === id)} />
    </form>
  );
}

export function Routines({ routines, ...actions }: Actions & { routines: RoutineRow[] }) {
  if (routines.length === 0)
    return <p class="quiet">This site has no routines yet. Teach a task once, and it is suggested here.</p>;
  return (
    <section class="routines" aria-label="Routines">
      <h2>Routines for this site</h2>
      {routines.map((routine) => (
        <details class="card routine" key={routine.id} open={typed.has(routine.id) || undefined}>
          <summary>{routine.name}</summary>
          {routine.disabled ? <p class="quiet">{routine.disabled}</p> : <Form routine={routine} {...actions} />}
        </details>
      ))}
    </section>
  );
}
