import { useEffect, useState } from "preact/hooks";
import { messageOf, type PanelMessage, sleep } from "../internal";
import type { Notice, Status } from "../protocol.gen";
import { ask } from "../ui/api";
import { Verdict } from "../ui/verdict";
import { Rating } from "./review";
import { startInActiveTab } from "./start";

const TRIES = 5;
const RETRY_MS = 1000;

/** Shows what came of a thumb up. It asks several times: the thumb goes by the socket, and may be stored late. */
function RoutineMade({ episodeId }: { episodeId: string }) {
  const [text, setText] = useState("");
  useEffect(() => {
    let current = true;
    void (async () => {
      for (let tries = 0; tries < TRIES && current; tries++) {
        const said = await ask<Notice>(`episodes/${episodeId}/routine`, {}).then(({ text }) => text, messageOf);
        if (said) return setText(said);
        await sleep(RETRY_MS);
      }
    })();
    return () => {
      current = false;
    };
  }, []);
  return text ? <p aria-live="polite">{text}</p> : null;
}

/** How far an ended task can be trusted, and what the user can do about it. */
export function Ending({ status, send }: { status: Status; send: (message: PanelMessage) => void }) {
  const { episode_id, task, phase, teaching, checked, gave_up, log, rating } = status;
  if (teaching) return null;
  if (gave_up)
    return (
      <>
        <p class="quiet">You can do it once while Backseat watches. First open the page where it begins.</p>
        <button type="button" class="primary" onClick={() => startInActiveTab({ task, files: [], teach: true }, send)}>
          Show me
        </button>
      </>
    );
  return (
    <>
      {phase === "done" && <Verdict checked={checked} />}
      {log.length > 0 && <Rating rating={rating} send={send} />}
      {phase === "done" && !checked && log.length > 0 && rating === null && (
        <p class="quiet">A thumb up, or Save, makes it a routine.</p>
      )}
      {rating && !checked && <RoutineMade key={episode_id} episodeId={episode_id} />}
    </>
  );
}
