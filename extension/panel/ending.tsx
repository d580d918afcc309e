import type { PanelMessage } from "../internal";
import type { Status } from "../protocol.gen";
import { Verdict } from "../ui/verdict";
import { Rating } from "./review";
import { startInActiveTab } from "./start";

/** How far an ended task can be trusted, and what the user can do about it. */
export function Ending({ status, send }: { status: Status; send: (message: PanelMessage) => void }) {
  const { task, phase, teaching, checked, gave_up, log, rating } = status;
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
    </>
  );
}
