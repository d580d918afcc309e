import { useState } from "preact/hooks";
import { clip, type PanelMessage, toBase64 } from "../internal";
import { MAX_FILE_BYTES, MAX_FILES, MAX_SENTENCE, type Status } from "../protocol.gen";
import { Problem } from "../ui/action";
import { Entry, type Other } from "./entry";
import { Saved } from "./saved";

type Props = { last: Status | null; send: (message: PanelMessage) => void };

/** The task, and the files that it may upload. */
export function Start({ last, send }: Props) {
  const [files, setFiles] = useState<File[]>([]);
  const [problem, setProblem] = useState("");
  const start = async (task: string, teach = false) => {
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
    const [tab] = await chrome.tabs.query({ active: true, currentWindow: true });
    if (tab?.id !== undefined) send({ type: "start", task, tabId: tab.id, files: attached, teach });
  };
  const others: Other[] = [
    {
      button: "Teach it: I do the task myself",
      title: "Name the task above, then do it in the page. Backseat learns from the recording.",
      onSubmit: (task) => start(task, true),
    },
  ];
  // The last answer is left out: it may come from a page, and a task counts as the user's own words.
  if (last?.phase === "done")
    others.unshift({
      button: "Follow up on the last task",
      title: "Starts this task, and tells the model what you asked before.",
      onSubmit: (task) => start(clip(`${task} (Already done: ${last.task})`, MAX_SENTENCE)),
    });
  return (
    <section>
      <Entry
        main
        label="What should it do in this tab?"
        placeholder="Add 'water the plants' to the list"
        button="Start"
        initial={last?.phase === "failed" ? last.task : ""}
        onSubmit={start}
        others={others}
      />
      <label class="quiet files">
        Files that it may upload
        <input
          type="file"
          multiple
          onChange={(event) => {
            setFiles([...(event.currentTarget.files ?? [])]);
            setProblem("");
          }}
        />
      </label>
      <Problem text={problem} />
      <Saved lastId={last?.phase === "done" ? last.episode_id : null} start={start} />
    </section>
  );
}
