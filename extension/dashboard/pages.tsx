/** A list that comes a page at a time, newest first. */
import { useAnswer, withQuery } from "../ui/api";
import { useKept } from "./kept";

export function when(time: string): string {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

export function usePages<Row>(path: string, timeOf: (row: Row) => string, site = "", agent = "") {
  const [turned, setTurned] = useKept(`pages of ${path} ${agent}`, { site, ends: [] as string[] });
  const ends = turned.site === site ? turned.ends : [];
  const { answer, problem, reload } = useAnswer<Row[]>(withQuery(path, { site, agent, before: ends.at(-1) }), 5000);
  const last = answer?.at(-1);
  const hasOlder = !!useAnswer<Row[]>(last ? withQuery(path, { site, agent, before: timeOf(last) }) : null).answer
    ?.length;
  const footer = (
    <div class="row">
      {ends.length > 0 && (
        <button type="button" onClick={() => setTurned({ site, ends: ends.slice(0, -1) })}>
          Newer
        </button>
      )}
      {last && hasOlder && (
        <button type="button" onClick={() => setTurned({ site, ends: [...ends, timeOf(last)] })}>
          Older
        </button>
      )}
    </div>
  );
  return { rows: answer, problem, footer, reload };
}
