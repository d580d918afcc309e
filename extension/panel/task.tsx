import { useEffect, useRef } from "preact/hooks";
import { control, goOn, isLive, offersAlike, type Review, STOP_KEY, type UserInput, wordingOf } from "../internal";
import type { Status } from "../protocol.gen";
import { Entry } from "./entry";
import { Lessons, Rating } from "./review";

type Props = { status: Status; send: (input: UserInput | Review) => void };

function Controls({ status, send }: Props) {
  const { primary } = wordingOf(status);
  const next = goOn(status);
  const button = useRef<HTMLButtonElement>(null);
  // So that Enter allows. Never taken from the page, nor from a remark being typed.
  useEffect(() => {
    if (document.hasFocus() && document.activeElement === document.body) button.current?.focus();
  }, [primary, status.proposal?.id]);
  const alike = offersAlike(status) && goOn(status, true);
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
      {alike && (
        <button type="button" onClick={(event) => event.detail < 2 && send(alike)}>
          Do all like this
        </button>
      )}
      {status.phase !== "paused" && (
        <button type="button" onClick={() => send(control("pause"))}>
          Pause
        </button>
      )}
      <button type="button" title={STOP_KEY} onClick={() => send(control("stop"))}>
        Stop
      </button>
    </div>
  );
}

/** The running task, or the last one. */
export function Task({ status, send }: Props) {
  const { heading, hint } = wordingOf(status);
  const { note, proposal, log, asking } = status;
  const live = isLive(status);
  return (
    <>
      <section class="card">
        <p class="quiet">{status.task}</p>
        <h2 aria-live="polite">{asking ? "Backseat asks" : heading}</h2>
        {proposal && (
          <ol>
            {proposal.lines.map((line, index) => (
              <li key={index}>{line}</li>
            ))}
          </ol>
        )}
        {proposal?.warning && <p class="note">{proposal.warning}</p>}
        {note && <p class={live ? "note" : ""}>{note}</p>}
        {hint && <p class="quiet">{hint}</p>}
        {live && <Controls status={status} send={send} />}
        {!live && !status.teaching && log.length > 0 && <Rating rating={status.rating} send={send} />}
      </section>
      {live && !status.teaching && (
        <Entry
          label={asking ? "Your answer" : "Remark"}
          placeholder={asking ? "Never a password: type those into the page" : "Tell it what to do differently"}
          button="Send"
          onSubmit={(text) => send({ type: "remarked", text })}
        />
      )}
      <Lessons lessons={status.lessons ?? []} send={send} />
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
