import type { LessonRow } from "../protocol.gen";
import { Problem, useAction } from "../ui/action";
import { usePages, when } from "./pages";

export function stateOf({ keep, replaced }: Pick<LessonRow, "keep" | "replaced">): string {
  if (keep !== "always") return keep === "once" ? "Was for one task" : "Deleted";
  return replaced ? "Replaced by a newer one" : "In use";
}

/** A lesson's buttons. Delete keeps its place, so that a second press on it never meets the button that undoes it. */
function Choices({ row, onKeep }: { row: LessonRow; onKeep: (keep: LessonRow["keep"]) => void }) {
  return (
    <div class="row">
      {row.keep === "always" ? (
        <a class="button" href={`#tasks/${row.episode_id}/${row.turn_id}`}>
          Edit
        </a>
      ) : (
        <button type="button" onClick={() => onKeep("always")}>
          Use it again
        </button>
      )}
      <button type="button" disabled={row.keep === "discard"} onClick={() => onKeep("discard")}>
        Delete
      </button>
    </div>
  );
}

export function Lessons() {
  const { rows, problem, footer, reload } = usePages<LessonRow>("lessons", (row) => row.created_at);
  const { act, outcome } = useAction(reload);
  return (
    <>
      <h2>Lessons</h2>
      <p class="quiet">
        A deleted lesson is no longer recalled, and is trained out of the weights. To erase it from the disk too, forget
        its task.
      </p>
      <Problem text={problem} />
      {outcome}
      {rows?.length === 0 && <p>There are no lessons yet. A correction or a remark during a task makes one.</p>}
      {rows?.map((row) => (
        <section class="card title" key={row.id}>
          <div>
            <h3 class={row.keep === "always" && !row.replaced ? "" : "struck"}>{row.text}</h3>
            <p class="quiet">
              {row.superseded ? "Deleted by a later edit" : stateOf(row)} · {row.site} · {when(row.created_at)} · from{" "}
              <a href={`#tasks/${row.episode_id}`}>{row.task}</a>
            </p>
          </div>
          {!row.superseded && <Choices row={row} onKeep={(keep) => act(`lessons/${row.id}`, { keep })} />}
        </section>
      ))}
      {footer}
    </>
  );
}
