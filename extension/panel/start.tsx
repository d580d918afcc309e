import { useState } from "preact/hooks";
import { type PanelMessage, toBase64 } from "../internal";
import { MAX_FILE_BYTES, MAX_FILES } from "../protocol.gen";
import { Entry } from "./entry";

type Props = { initial: string; send: (message: PanelMessage) => void };

/** The task, and the files that it may upload. */
export function Start({ initial, send }: Props) {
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
  return (
    <section>
      <Entry
        main
        label="What should it do in this tab?"
        placeholder="Add 'water the plants' to the list"
        button="Start"
        initial={initial}
        onSubmit={start}
        other={{
          button: "Teach it: I do the task myself",
          title: "Name the task above, then do it in the page. Backseat learns from the recording.",
          onSubmit: (task) => start(task, true),
        }}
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
      {problem && (
        <p class="problem" role="alert">
          {problem}
        </p>
      )}
    </section>
  );
}
