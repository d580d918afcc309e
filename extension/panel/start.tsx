/** The bottom of the panel between tasks: a task to start, with the files and the sites that it may use. */
import { useRef } from "preact/hooks";
import { clip, isLive, type PanelMessage, toBase64 } from "../internal";
import { MAX_FILE_BYTES, MAX_FILES, MAX_SENTENCE, type Status } from "../protocol.gen";
import { Problem } from "../ui/action";
import { useStateOf } from "./answering";
import { Entry, type Other } from "./entry";

type Send = (message: PanelMessage) => void;
type Wish = Omit<Extract<PanelMessage, { type: "start" }>, "type" | "tabId">;

export async function startInActiveTab(wish: Wish, send: Send): Promise<void> {
  const [tab] = await chrome.tabs.query({ active: true, currentWindow: true });
  if (tab?.id !== undefined) send({ type: "start", tabId: tab.id, ...wish });
}

/** What is typed and attached holds for one task. The words of one that failed come back. */
export function useStarting(shown: Status | null, send: Send) {
  // What the user is typing outlasts a task that a schedule or an assistant starts, and the last one's being forgotten.
  const own = useRef(shown);
  if (shown?.origin === "user") own.current = shown;
  const last = own.current;
  const key = `${last?.episode_id} ${isLive(last)}`;
  const [text, setText] = useStateOf(key, shown === last && last?.phase === "failed" ? last.task : "");
  const [files, setFiles] = useStateOf<File[]>(key, []);
  const [sites, setSites] = useStateOf(key, "");
  const [problem, setProblem] = useStateOf(files.length && files, "");
  const start = async (task: string, teach = false, more: Pick<Wish, "routine" | "follows"> = {}) => {
    if (files.length > MAX_FILES || files.reduce((sum, { size }) => sum + size, 0) > MAX_FILE_BYTES) {
      return setProblem(`A task takes up to ${MAX_FILES} files, of ${MAX_FILE_BYTES / 2 ** 20} MB in all.`);
    }
    const read = async (file: File) => ({
      name: file.name,
      media_type: file.type,
      data: toBase64(new Uint8Array(await file.arrayBuffer())),
    });
    const attached = await Promise.all(files.map(read)).catch(() => null);
    if (!attached) return setProblem("A file could not be read. Attach it again.");
    await startInActiveTab({ task, files: attached, teach, sites: sites.trim() ? [sites] : [], ...more }, send);
  };
  return { key, text, setText, files, setFiles, sites, setSites, problem, start };
}

export type Starting = ReturnType<typeof useStarting>;
type Props = { starting: Starting; canStart: boolean; follows: Status | null; teachesFirst: boolean };

export function Start({ starting, canStart, follows, teachesFirst }: Props) {
  const { key, text, setText, files, setFiles, sites, setSites, problem, start } = starting;
  const others: Other[] = [
    {
      button: "Teach it",
      title: "Name the task above, then do it in the page. Backseat makes a routine of the recording.",
      onSubmit: (task) => start(task, true),
    },
  ];
  // The last answer is left out: it may come from a page, and a task counts as the user's own words.
  if (follows)
    others.unshift({
      button: "Follow up",
      title: "Starts this task, and tells the model what you asked before.",
      onSubmit: (task) =>
        start(clip(`${task} (Already done: ${follows.task})`, MAX_SENTENCE), false, { follows: follows.episode_id }),
    });
  const whyNot = teachesFirst ? "Teach it first." : canStart ? "" : "No model is ready. You can teach it the task.";
  return (
    <footer>
      <Problem text={problem} />
      <details class="extras" key={key}>
        <summary class="quiet">
          Files and other sites{files.length > 0 || sites.trim() ? " (some are set)" : ""}
        </summary>
        <label class="quiet field">
          Files that it may upload
          <input type="file" multiple onChange={(event) => setFiles([...(event.currentTarget.files ?? [])])} />
        </label>
        <label class="quiet field">
          Other sites that it may use
          <input
            value={sites}
            maxLength={2000}
            placeholder="mail.example.com, localhost:3000"
            title="Name each host and port exactly. If this site has autopilot, they have it too, for this task."
            onInput={(event) => setSites(event.currentTarget.value)}
          />
        </label>
      </details>
      <Entry
        main
        label="What should it do in this tab?"
        placeholder="Add 'water the plants' to the list"
        button="Start"
        whyNot={whyNot}
        draft={[text, setText]}
        onSubmit={start}
        others={others}
      />
    </footer>
  );
}
