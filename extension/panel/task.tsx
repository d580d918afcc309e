import { useEffect, useRef } from "preact/hooks";
import { goOn, isLive, PHASES, type UserInput } from "../internal";
import type { Control, Status } from "../protocol.gen";
import { Entry } from "./entry";

type Props = { status: Status; send: (input: UserInput) => void };

function Controls({ status, send }: Props) {
  const { primary } = PHASES[status.phase];
  const next = goOn(status);
  const button = useRef<HTMLButtonElement>(null);
  // So that Enter allows. Never taken from the page, nor from a remark being typed.
  useEffect(() => {
    if (document.hasFocus() && document.activeElement === document.body) button.current?.focus();
  }, [primary, status.proposal?.id]);
  const control = (action: Control["action"]) => () => send({ type: "control", action });
  return (
    <div class="row">
      {next && (
        <button
          type="button"
          class="primary"
          ref={button}
          onKeyDown={(event) => event.repeat && event.preventDefault()}
          onClick={(event) => event.detail < 2 && send(next)}
        >
          {primary}
        </button>
      )}
      {status.phase !== "paused" && (
        <button type="button" onClick={control("pause")}>
          Pause
        </button>
      )}
      <button type="button" onClick={control("stop")}>
        Stop
      </button>
    </div>
  );
}

/** The running task, or the last one. */
export function Task({ status, send }: Props) {
  const { heading, hint } = PHASES[status.phase];
  const { note, proposal, log } = status;
  const live = isLive(status);
  return (
    <>
      <section class="card">
        <p class="quiet">{status.task}</p>
        <h2 aria-live="polite">{heading}</h2>
        {proposal && (
          <ol>
            {proposal.lines.map((line, index) => (
              <li key={index}>{line}</li>
            ))}
          </ol>
        )}
        {note && <p>{note}</p>}
        {hint && <p class="quiet">{hint}</p>}
        {live && <Controls status={status} send={send} />}
      </section>
      {live && (
        <Entry
          label="Remark"
          placeholder="Tell it what to do differently"
          button="Send"
          onSubmit={(text) => send({ type: "remarked", text })}
        />
      )}
      {log.length > 0 && (
        <section>
          <h2>Steps</h2>
          <ol>
            {log.map(({ actor, text, detail }, index) => (
              <li key={index}>
                {actor === "user" && <b>You: </b>}
                {text}
                <p class="quiet">{detail}</p>
              </li>
            ))}
          </ol>
        </section>
      )}
    </>
  );
}
