/** One routine: what it does, how it is asked for, and what has become of it. */
import type { RoutineDetail, RunRow } from "../protocol.gen";
import { Problem, useAction } from "../ui/action";
import { useAnswer } from "../ui/api";
import { Grant } from "../ui/grant";
import { when } from "./pages";
import { Practice } from "./practice";
import { Name, Parameter, type Props, Sentence, Step } from "./routine-edits";
import { Table } from "./table";

const CAUSES: Record<string, string> = {
  shown: "Made from a task",
  imported: "Imported",
  repaired: "Repaired during a task",
  edited: "Edited",
};
const STATES: Record<RunRow["state"], string> = {
  running: "Running",
  done: "Done, and checked",
  failed: "Not finished, and it sent nothing",
  partly: "Not finished, but it sent a change",
  unknown: "Cut short while it sent a change. Look at the site.",
};

function Wordings({ routine, reload }: Props) {
  const { act, outcome } = useAction(reload);
  return (
    <section class="card" aria-label="Wordings">
      <h3>Wordings</h3>
      <p class="quiet">A task in one of these starts the routine. Agreeing to “Is this what you mean?” adds one.</p>
      <Sentence routine={routine} reload={reload} />
      {routine.wordings.map(({ id, text, fits }) => (
        <div class="title small" key={id}>
          <p>
            {text} {!fits && <span class="quiet">not in use, since the parameters have changed</span>}
          </p>
          <button
            type="button"
            aria-label={`Remove: ${text}`}
            onClick={() => act(`routines/${routine.id}/wordings/${id}/delete`, {})}
          >
            Remove
          </button>
        </div>
      ))}
      {outcome}
    </section>
  );
}

function Versions({ routine: { id, version, versions, can_undo }, reload }: Props) {
  const { act, busy, outcome } = useAction(reload);
  return (
    <section class="card" aria-label="Versions">
      <h3>Versions</h3>
      {versions.map(({ number, cause, created_at, undone, episode_id }) => (
        <div class="title small" key={number}>
          <p>
            {number}. {episode_id ? <a href={`#tasks/${episode_id}`}>{CAUSES[cause]}</a> : CAUSES[cause]}{" "}
            <span class="quiet">
              {when(created_at)}
              {number === version ? " · in use" : undone && " · undone"}
            </span>
          </p>
          {number === version && can_undo && (
            <button type="button" disabled={busy} onClick={() => act(`routines/${id}/undo`, { version })}>
              Undo
            </button>
          )}
        </div>
      ))}
      {outcome}
    </section>
  );
}

function Runs({ runs }: { runs: RunRow[] }) {
  return (
    <section class="card" aria-label="Runs">
      <h3>Latest runs</h3>
      {runs.length === 0 ? (
        <p class="quiet">It has not run yet.</p>
      ) : (
        <Table columns={["Task", "When", "Version", "Result"]}>
          {runs.map(({ id, episode_id, task, started_at, version, state, sent }) => (
            <tr key={id}>
              <th scope="row">{episode_id ? <a href={`#tasks/${episode_id}`}>{task}</a> : "Not stored"}</th>
              <td>{when(started_at)}</td>
              <td>{version}</td>
              <td>
                {STATES[state]}
                {state === "partly" && ` (step ${[...new Set(sent)].join(", ")})`}
              </td>
            </tr>
          ))}
        </Table>
      )}
    </section>
  );
}

export function Routine({ id }: { id: string }) {
  const { answer: routine, problem, reload } = useAnswer<RoutineDetail>(`routines/${id}`, 3000);
  const { act, busy, outcome } = useAction(() => location.replace("#routines"));
  if (!routine) return <Problem text={problem} />;
  const props = { routine, reload };
  const remove = () =>
    confirm("Delete this routine, with its versions, wordings and list of runs? This cannot be undone.") &&
    act(`routines/${id}/delete`, {});
  return (
    <>
      <Name {...props} />
      <Problem text={problem} />
      <p class="quiet">
        {routine.site} · version {routine.version} · id {id.slice(0, 8)}
      </p>
      {routine.disabled && <p class="note">{routine.disabled}</p>}
      <Grant {...props} />
      <section class="card" aria-label="Steps">
        <h3>Steps</h3>
        <p class="quiet">It begins at {routine.start}</p>
        <ol>
          {routine.steps.map((row, index) => (
            <li key={index}>
              <Step {...props} row={row} step={index + 1} />
            </li>
          ))}
        </ol>
        {routine.answers && <p>Then it reads the answer off the page.</p>}
      </section>
      <section class="card" aria-label="Parameters">
        <h3>Parameters</h3>
        {routine.parameters.length === 0 && <p class="quiet">It has none, and so does the same each time.</p>}
        {routine.parameters.map((blank) => (
          <Parameter {...props} key={blank.name} blank={blank} />
        ))}
      </section>
      <Wordings {...props} />
      <Practice id={id} disabled={!!routine.disabled} />
      <Versions key={routine.versions.length} {...props} />
      <Runs runs={routine.runs} />
      <div>
        <button type="button" class="danger" disabled={busy} onClick={remove}>
          Delete this routine
        </button>
      </div>
      {outcome}
    </>
  );
}
