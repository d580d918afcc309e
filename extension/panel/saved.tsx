/** Tasks that the user has saved, to run again. */
import type { TaskRow } from "../protocol.gen";
import { useAction } from "../ui/action";
import { useAnswer, withQuery } from "../ui/api";

type Props = { profile: string | null; lastId: string | null; start: (task: string) => void };

export function Saved({ profile, lastId, start }: Props) {
  const { answer, reload } = useAnswer<TaskRow[]>(profile && withQuery("saved", { profile }), 3000);
  const { act, outcome } = useAction(reload);
  const tasks = answer ?? [];
  const save = async () =>
    (await act(`episodes/${lastId}/saved`, { saved: true })) && act(`episodes/${lastId}/routine`, {});
  return (
    <>
      {tasks.length > 0 && <h2>Saved tasks</h2>}
      {tasks.map(({ id, task, site }) => (
        <div class="saved" key={id}>
          <button type="button" title="Start it in this tab" onClick={() => start(task)}>
            {task} <span class="quiet">{site}</span>
          </button>
          <button
            type="button"
            aria-label={`Remove: ${task}`}
            onClick={() => act(`episodes/${id}/saved`, { saved: false })}
          >
            Remove
          </button>
        </div>
      ))}
      {lastId && !tasks.some(({ id }) => id === lastId) && (
        <button type="button" class="link" title="Lists it here, and makes a routine of it" onClick={save}>
          Save the last task
        </button>
      )}
      {outcome}
    </>
  );
}
