import type { TaskRow } from "../protocol.gen";
import { Problem } from "../ui/action";
import { useKept } from "./kept";
import { usePages, when } from "./pages";
import { SitePicker } from "./progress";
import { Table } from "./table";

function resultOf({ success, taught, status }: TaskRow): string {
  if (taught) return status === "done" ? "You taught it" : "Recording, not finished";
  if (success !== null) return success ? "Succeeded" : "Failed";
  return { running: "Running", stopped: "Stopped", failed: "Cut short" }[status] ?? "Done, not rated";
}

export function Tasks({ agent }: { agent: string }) {
  const [site, setSite] = useKept(`site of tasks ${agent}`, "");
  const { rows, problem, footer } = usePages<TaskRow>("episodes", (row) => row.started_at, site, agent);
  return (
    <>
      <div class="title">
        <h2>Tasks</h2>
        {!agent && <SitePicker site={site} onPick={setSite} />}
      </div>
      <Problem text={problem} />
      {rows?.length === 0 && <p>No task is stored.</p>}
      {!!rows?.length && (
        <Table columns={["Task", ...(agent ? [] : ["Site"]), "When", "Result", "Corrections"]}>
          {rows.map((row) => (
            <tr key={row.id}>
              <th scope="row">
                <a href={`#tasks/${row.id}`}>{row.task}</a>
              </th>
              {!agent && <td>{row.site}</td>}
              <td>{when(row.started_at)}</td>
              <td>{resultOf(row)}</td>
              <td>{row.corrections}</td>
            </tr>
          ))}
        </Table>
      )}
      {footer}
    </>
  );
}
