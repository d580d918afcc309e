/** The dashboard: is it getting better, what has it learned, and what does it keep? */
import { render } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Agents } from "../protocol.gen";
import { useAnswer } from "../ui/api";
import { Data } from "./data";
import { Lessons } from "./lessons";
import { ignoreRepeatedPresses } from "./presses";
import { Progress } from "./progress";
import { Replay } from "./replay";
import { Routine } from "./routine";
import { Routines } from "./routines";
import { Tasks } from "./tasks";
import { Training } from "./training";

const PAGES = {
  progress: "Progress",
  tasks: "Tasks",
  routines: "Routines",
  lessons: "Lessons",
  training: "Training",
  data: "Your data",
};

type Place = { page: string; id: string | undefined; turn: string | undefined; agent: string };

function Page({ page, id, turn, agent }: Place) {
  if (page === "tasks") return id ? <Replay key={id} id={id} editing={turn} /> : <Tasks key={agent} agent={agent} />;
  if (page === "routines") return id ? <Routine key={id} id={id} /> : <Routines />;
  if (page === "lessons") return <Lessons />;
  if (page === "training") return <Training agent={agent} />;
  return page === "data" ? <Data /> : <Progress key={agent} agent={agent} />;
}

function Dashboard() {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => addEventListener("hashchange", () => setHash(location.hash)), []);
  const [page = "progress", id, turn] = hash.match(/\w+/g) ?? [];
  // The empty name is the browser's.
  const [picked, setPicked] = useState("");
  const names = useAnswer<Agents>("agents", 5000).answer?.names ?? [];
  const agent = names.includes(picked) ? picked : "";
  return (
    <>
      <header>
        <h1>Backseat</h1>
        <nav>
          {Object.entries(PAGES).map(([name, label]) => (
            <a key={name} href={`#${name}`} aria-current={name === page ? "page" : undefined}>
              {label}
            </a>
          ))}
        </nav>
        {names.length > 0 && !id && !["routines", "lessons", "data"].includes(page) && (
          <label class="row agent">
            Agent
            <select value={agent} onChange={(event) => setPicked(event.currentTarget.value)}>
              <option value="">browser</option>
              {names.map((name) => (
                <option key={name}>{name}</option>
              ))}
            </select>
          </label>
        )}
      </header>
      <main>
        <Page page={page} id={id} turn={turn} agent={agent} />
      </main>
    </>
  );
}

ignoreRepeatedPresses();
render(<Dashboard />, document.body);
