/** What the user thinks of a task, and of the lessons that it made. */
import type { Review } from "../internal";
import type { LessonCard } from "../protocol.gen";

type Send = { send: (review: Review) => void };

const KEEPING: Record<LessonCard["keep"], [label: string, effect: string]> = {
  always: ["Always", "Used for tasks like this on {site}, and trained on."],
  once: ["Just this once", "Used for the rest of this task, and not trained on."],
  discard: ["Discard", "Neither used nor trained on."],
};

export function Lessons({ lessons, send, isFolded }: Send & { lessons: LessonCard[]; isFolded?: boolean }) {
  if (lessons.length === 0) return null;
  return (
    <details class="lessons" open={!isFolded}>
      <summary>{lessons.length === 1 ? "Lesson" : "Lessons"} from this task</summary>
      {lessons.map(({ id, text, site, keep, replaces }) => (
        <section class="card" aria-label={text} key={id}>
          <p>{text}</p>
          <p class="quiet">
            {KEEPING[keep][1].replace("{site}", () => site)}
            {replaces.length > 0 && ` It replaces: ${replaces.join("; ")}`}
          </p>
          <div class="row review">
            {(Object.keys(KEEPING) as LessonCard["keep"][]).map((each) => (
              <button
                type="button"
                key={each}
                aria-pressed={each === keep}
                onClick={() => send({ type: "kept", lesson_id: id, keep: each })}
              >
                {KEEPING[each][0]}
              </button>
            ))}
          </div>
        </section>
      ))}
    </details>
  );
}

export function Rating({ rating, send }: Send & { rating: boolean | null }) {
  return (
    <div class="row review">
      <span class="quiet">Did it go well?</span>
      {[true, false].map((good) => (
        <button type="button" key={good} aria-pressed={rating === good} onClick={() => send({ type: "rated", good })}>
          <svg class={good ? "" : "down"} viewBox="0 0 16 16" aria-hidden="true">
            <path d="M1 7h3v8H1zM5 7l3-6c2 0 2 2 1.5 5H14c1 0 1.3 1 1 2l-1.5 6c-.2.7-.7 1-1.5 1H5z" />
          </svg>
          {good ? "Yes" : "No"}
        </button>
      ))}
    </div>
  );
}
