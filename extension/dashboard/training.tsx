/** The adapter's updates: their curves, the gate's verdicts, and rolling back. */
import { useState } from "preact/hooks";
import type { Training as History } from "../protocol.gen";
import { Problem, useAction } from "../ui/action";
import { useAnswer, withQuery } from "../ui/api";
import { Chart } from "./chart";
import { when } from "./pages";
import { Table } from "./table";

export function Training({ agent }: { agent: string }) {
  const { answer, problem, reload } = useAnswer<History>(withQuery("training", { agent }), 5000);
  const { act, outcome } = useAction(reload);
  const [picked, setPicked] = useState("");
  const updates = answer?.updates ?? [];
  const curves = updates.filter(({ losses }) => losses.length > 0);
  const shown = curves.find(({ version }) => version === picked) ?? curves[0];
  const usable = updates.filter(({ state }) => state !== "refused" && state !== "rolled back");
  const rollBack = (version: string) =>
    confirm(`Go back to ${version}? What the newer adapters learned is not trained on again. Lessons stay.`) &&
    act("rollback", { version, agent: agent || null });
  return (
    <>
      <h2>Training</h2>
      <p class="quiet">
        After each update, a gate compares how likely the right replies were before and after. It refuses an update that
        learned nothing or forgot too much.
      </p>
      <Problem text={problem} />
      {outcome}
      <div class="columns">
        {shown && (
          <Chart
            title={`Loss at each step of ${shown.version}`}
            points={shown.losses.map((loss, step) => [`${step + 1}`, loss])}
          />
        )}
        {!!answer?.practice.length && (
          <Chart
            percent
            title="Solved in each group of the last practice"
            points={answer.practice.map((share, group) => [`${group + 1}`, 100 * share])}
          />
        )}
      </div>
      <Table columns={["Adapter", "State", "Made", "The gate's verdict", "Actions"]}>
        {updates.map((update) => (
          <tr key={update.version}>
            <th scope="row">{update.version}</th>
            <td>{update.state}</td>
            <td>{update.made && when(update.made)}</td>
            <td>{update.verdict}</td>
            <td>
              <div class="row">
                {curves.includes(update) && (
                  <button type="button" aria-pressed={update === shown} onClick={() => setPicked(update.version)}>
                    Curve
                  </button>
                )}
                {usable.indexOf(update) > 0 && (
                  <button type="button" onClick={() => rollBack(update.version)}>
                    Roll back to this
                  </button>
                )}
              </div>
            </td>
          </tr>
        ))}
      </Table>
    </>
  );
}
