/** The schedules of routines, and the runs that they have missed. */
import type { ScheduleRow } from "../protocol.gen";
import { useAction } from "./action";
import { useAnswer } from "./api";

export const DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];

export function useSchedules(isConnected = true) {
  const { answer, reload } = useAnswer<ScheduleRow[]>(isConnected ? "schedules" : null, 3000);
  return { schedules: answer ?? [], reload };
}

export type Schedules = ReturnType<typeof useSchedules>;

function moment(time: string): string {
  const format = { weekday: "short", day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" } as const;
  return new Date(time).toLocaleString(undefined, format);
}

function daysInWords(days: number[]): string {
  const named = days.map((day) => DAYS[day]).join(", ");
  return days.length === DAYS.length ? "Every day" : named === DAYS.slice(0, 5).join(", ") ? "Weekdays" : named;
}

export function ScheduleList({ schedules, reload }: Schedules) {
  const { act, outcome } = useAction(reload);
  return schedules.length === 0 ? null : (
    <section aria-label="Schedules">
      {schedules.map(({ id, task, days, time, next_at, refusal }) => (
        <div class="saved" key={id}>
          <div>
            <p>{task}</p>
            <p class="quiet">
              {daysInWords(days)} at {time}. Next: {moment(next_at)}
            </p>
            {refusal && <p class="note">Its last run did not start. {refusal}</p>}
          </div>
          <button type="button" aria-label={`Remove: ${task}`} onClick={() => act(`schedules/${id}/delete`, {})}>
            Remove
          </button>
        </div>
      ))}
      {outcome}
    </section>
  );
}

export function Missed({ schedules, reload }: Schedules) {
  const { act, busy, outcome } = useAction(reload);
  const offer = ({ id, task, missed_at }: ScheduleRow) =>
    missed_at && (
      <section class="note" aria-label="Missed run" key={id}>
        <p>
          Missed on {moment(missed_at)}: <b>{task}</b>
        </p>
        <div class="row">
          {[true, false].map((run) => (
            <button
              type="button"
              key={run}
              disabled={busy}
              onClick={() => act(`schedules/${id}/missed`, { missed_at, run })}
            >
              {run ? "Run it now" : "Skip it"}
            </button>
          ))}
        </div>
      </section>
    );
  return (
    <>
      {schedules.map(offer)}
      {outcome}
    </>
  );
}
