/** The dashboard: is it getting better, what has it learned, and what does it keep? */
import { render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Data } from "./data";
import { Lessons } from "./lessons";
import { Progress } from "./progress";
import { Replay } from "./replay";
import { Tasks } from "./tasks";
import { Training } from "./training";

const PAGES = { progress: "Progress", tasks: "Tasks", lessons: "Lessons", training: "Training", data: "Your data" };

function Page({ page, id, turn }: { page: string; id: string | undefined; turn: string | undefined }) {
  if (page === "tasks") return id ? <Replay key={id} id={id} editing={turn} /> : <Tasks />;
  if (page === "lessons") return <Lessons />;
  if (page === "training") return <Training />;
  return page === "data" ? <Data /> : <Progress />;
}

function Dashboard() {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => addEventListener("hashchange", () => setHash(location.hash)), []);
  const [page = "progress", id, turn] = hash.match(/\w+/g) ?? [];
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
      </header>
      <main>
        <Page page={page} id={id} turn={turn} />
      </main>
    </>
  );
}

render(<Dashboard />, document.body);
