import type { LessonRow } from "../protocol.gen";
import { useAction } from "../ui/action";
import { usePages, when } from "./pages";

function stateOf({ keep, replaced }: LessonRow): string {
  if (keep !== "always") return keep === "once" ? "Was for one task" : "Deleted";
  return replaced ? "Replaced by a newer one" : "In use";
}

export function Lessons() {
  const { rows, footer, reload } = usePages<LessonRow>("lessons", (row) => row.created_at);
  const { act, outcome } = useAction(reload);
  return (
    <>
      <h2>Lessons</h2>
      <p class="quiet">
        A deleted lesson is no longer recalled, and is trained out of the weights. To erase it from the disk too, forget
        its task.
      </p>
      {outcome}
      {rows?.length === 0 && <p>There are no lessons yet. A correction or a remark during a task makes one.</p>}
      {rows?.map((row) => (
        <section class="card title" key={row.id}>
          <div>
            <h3 class={row.keep === "always" && !row.replaced ? "" : "struck"}>{row.text}</h3>
            <p class="quiet">
              {stateOf(row)} · {row.site} · {when(row.created_at)} · from{" "}
              <a href={`#tasks/${row.episode_id}`}>{row.task}</a>
            </p>
          </div>
          <div class="row">
            {row.keep === "always" && (
              <a class="button" href={`#tasks/${row.episode_id}/${row.turn_id}`}>
                Edit
              </a>
            )}
            <button
              type="button"
              onClick={() => act(`lessons/${row.id}`, { keep: row.keep === "always" ? "discard" : "always" })}
            >
              {row.keep === "always" ? "Delete" : "Use it again"}
            </button>
          </div>
        </section>
      ))}
      {footer}
    </>
  );
}
