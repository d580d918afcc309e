import type { RoutineRow } from "../protocol.gen";
import { useAction } from "./action";

/** The switch that lets one version of a routine run unasked. */
export function Grant({ routine: { id, version, granted }, reload }: { routine: RoutineRow; reload: () => void }) {
  const { act, outcome } = useAction(reload);
  return (
    <>
      <label class="switch">
        <input
          type="checkbox"
          checked={granted}
          onChange={(event) => act(`routines/${id}/grant`, { version, granted: event.currentTarget.checked })}
        />
        <span>
          Run without asking
          <span class="quiet">Even steps that pay, send or delete. For this version only.</span>
        </span>
      </label>
      {outcome}
    </>
  );
}
