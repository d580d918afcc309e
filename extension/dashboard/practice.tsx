/** A routine's practice: starting it, its questions, and how often the model alone gets the routine right. */
import type { PracticeState } from "../protocol.gen";
import { Problem, useAction } from "../ui/action";
import { useAnswer } from "../ui/api";
import { Chart } from "./chart";

const RECENT = 5;

export function lately(checks: boolean[]): string {
  const recent = checks.slice(-RECENT);
  return recent.length ? `${recent.filter(Boolean).length} of ${recent.length}` : "";
}

function Curve({ checks }: { checks: boolean[] }) {
  const points = checks.map((_, index): [string, number] => {
    const recent = checks.slice(Math.max(index + 1 - RECENT, 0), index + 1);
    return [`${index + 1}`, (100 * recent.filter(Boolean).length) / recent.length];
  });
  return (
    <>
      <p>
        Lately the model alone got <strong>{lately(checks)}</strong> checks right.{" "}
        <span class="quiet">A check is one try with new values, on a recording of the site.</span>
      </p>
      {checks.length > 1 && <Chart title={`Right in the last ${RECENT} checks, by check`} points={points} percent />}
    </>
  );
}

function Lines({ lines }: { lines: string[] }) {
  return (
    <ul class="lines">
      {lines.map((line, index) => (
        <li key={index}>{line}</li>
      ))}
    </ul>
  );
}

export function Practice({ id, disabled }: { id: string; disabled: boolean }) {
  const path = `routines/${id}/practice`;
  const { answer: state, problem, reload } = useAnswer<PracticeState>(path, 1500);
  const { act, busy, outcome } = useAction(reload);
  if (!state) return <Problem text={problem} />;
  const { question, question_id, is_running, sites } = state;
  return (
    <section class="card" aria-label="Practice">
      <h3>Practice</h3>
      <p class="quiet">
        The local model can learn this job from the routine, in a browser of its own. Only requests that you approve
        reach the site.
      </p>
      {state.checks.length > 0 && <Curve checks={state.checks} />}
      {state.note && !is_running && <p class="note">{state.note}</p>}
      {question ? (
        <fieldset class="asking" key={question_id}>
          <legend>{question.text}</legend>
          <Lines lines={question.lines} />
          <div class="row">
            {Object.entries(question.choices).map(([choice, label]) => (
              <button
                type="button"
                key={choice}
                disabled={busy}
                onClick={() => act("practice/answer", { question_id, choice })}
              >
                {label}
              </button>
            ))}
          </div>
        </fieldset>
      ) : (
        (is_running || state.log.length > 0) && <pre role="log">{state.log.join("\n") || "Starting…"}</pre>
      )}
      <div class="row">
        {is_running ? (
          <button type="button" disabled={busy} onClick={() => act("practice/stop", {})}>
            Stop practising
          </button>
        ) : (
          <button
            type="button"
            class="primary"
            disabled={busy || disabled || state.is_busy}
            onClick={() => act(path, {})}
          >
            Practise this
          </button>
        )}
        {sites.length > 0 && (
          <button type="button" disabled={busy} onClick={() => act(`${path}/withdraw`, {})}>
            Withdraw practice on {sites.join(", ")}
          </button>
        )}
      </div>
      {state.is_busy && <p class="quiet">Another routine is being practised.</p>}
      {outcome}
      {state.reads.length > 0 && (
        <>
          <details>
            <summary>The requests that you approved ({state.reads.length})</summary>
            <Lines lines={state.reads} />
          </details>
          <label class="switch">
            <input
              type="checkbox"
              checked={state.when_idle}
              onChange={(event) => act("practice/idle", { on: event.currentTarget.checked })}
            />
            <span>
              Practise while the computer is idle
              <span class="quiet">For all routines that you have approved, and only on mains power.</span>
            </span>
          </label>
        </>
      )}
    </section>
  );
}
