import type { RoutineRow } from "../protocol.gen";
import { Problem } from "../ui/action";
import { useAnswer } from "../ui/api";
import { Missed, ScheduleList, useSchedules } from "../ui/schedules";
import { when } from "./pages";
import { lately } from "./practice";
import { Table } from "./table";

export function Routines() {
  const { answer: rows, problem } = useAnswer<RoutineRow[]>("routines", 5000);
  const schedules = useSchedules();
  return (
    <>
      <h2>Routines</h2>
      <p class="quiet">
        A routine is a task that went right once, kept as steps. What stands in [brackets] can differ each time. Run one
        from the side panel, on its site.
      </p>
      <Problem text={problem} />
      <Missed {...schedules} />
      {rows?.length === 0 && (
        <p>There are no routines yet. Teach a task in the side panel, or give a thumb up to one that went well.</p>
      )}
      {!!rows?.length && (
        <Table columns={["Routine", "Site", "Made", "Version", "State", "Model alone"]}>
          {rows.map(({ id, name, site, created_at, version, granted, disabled, checks }) => (
            <tr key={id}>
              <th scope="row">
                <a href={`#routines/${id}`}>{name}</a>
              </th>
              <td>{site}</td>
              <td>{when(created_at)}</td>
              <td>{version}</td>
              <td title={disabled}>{disabled ? "Switched off" : granted ? "Runs without asking" : "In use"}</td>
              <td>{checks.length ? `${lately(checks)} right` : "Not practised"}</td>
            </tr>
          ))}
        </Table>
      )}
      {schedules.schedules.length > 0 && <h3>Schedules</h3>}
      <ScheduleList {...schedules} />
    </>
  );
}
