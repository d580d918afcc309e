/** What is on the disk, how long it stays, and forgetting it. */
import type { Storage } from "../protocol.gen";
import { fieldsOf, Problem, useAction } from "../ui/action";
import { useAnswer } from "../ui/api";

const LIMITS = { quota_gb: "Keep at most (GB)", retention_days: "Keep tasks for (days)" };

function Limits({ storage, reload }: { storage: Storage; reload: () => void }) {
  const { act, busy, outcome } = useAction(reload);
  const submit = (event: SubmitEvent) => {
    const limits = Object.entries(fieldsOf(event)).map(([name, text]) => [name, text ? Number(text) : null]);
    void act("storage", Object.fromEntries(limits));
  };
  return (
    <form class="card" onSubmit={submit}>
      <h3>Make room</h3>
      <p class="quiet">
        The oldest tasks go first. Those that you corrected, taught, saved or marked for practice always stay. Leave a
        field empty for no limit.
      </p>
      <div class="row">
        {(Object.keys(LIMITS) as (keyof typeof LIMITS)[]).map((name) => (
          <label class="field" key={name}>
            {LIMITS[name]}
            <input
              name={name}
              type="number"
              min="0.001"
              step="any"
              defaultValue={storage[name] ?? ""}
              disabled={storage.fixed.includes(name)}
            />
            {storage.fixed.includes(name) && <span class="quiet">Set by BACKSEAT_{name.toUpperCase()}</span>}
          </label>
        ))}
      </div>
      <div>
        <button type="submit" disabled={busy}>
          Save, and remove what is over
        </button>
      </div>
      {outcome}
    </form>
  );
}

function Export() {
  const { act, busy, outcome } = useAction(() => {});
  return (
    <form class="card" onSubmit={(event) => act("export", fieldsOf(event))}>
      <h3>Take it with you</h3>
      <label class="switch">
        <input type="radio" name="what" value="turns" defaultChecked />
        Your tasks, as a Hugging Face dataset
      </label>
      <label class="switch">
        <input type="radio" name="what" value="adapter" />
        The adapter that serves, for PEFT
      </label>
      <label class="field">
        Into this new folder
        <input name="folder" maxLength={2000} placeholder="One in your downloads" />
      </label>
      <div>
        <button type="submit" disabled={busy}>
          {busy ? "Exporting…" : "Export"}
        </button>
      </div>
      {outcome}
    </form>
  );
}

export const ERASED_ELSEWHERE =
  "It also goes from unchanged exports, and the browser that `backseat up` opens loses its history. This cannot be undone.";

function Forget({ reload }: { reload: () => void }) {
  const { act, busy, outcome } = useAction(reload);
  const forget = (what: string, body: object) =>
    confirm(`Erase ${what}, with the routines, the lessons and the adapters? ${ERASED_ELSEWHERE}`) &&
    act("forget", body);
  const submit = (event: SubmitEvent) => {
    const { site } = fieldsOf(event);
    void forget(`every task that saw ${site}`, { site });
  };
  return (
    <form class="card" onSubmit={submit}>
      <h3>Forget</h3>
      <p class="quiet">
        Erases tasks, screenshots, routines and lessons for good, and deletes every adapter that learned from them. The
        trainer then learns your other corrections again. Your browser's own history and cookies are not touched.
      </p>
      <label class="field">
        Site, with its subdomains
        <input name="site" required placeholder="example.com" />
      </label>
      <div class="row">
        <button type="submit" class="danger" disabled={busy}>
          Forget this site
        </button>
        <button type="button" class="danger" disabled={busy} onClick={() => forget("every task", { everything: true })}>
          Forget everything
        </button>
      </div>
      {outcome}
    </form>
  );
}

export function Data() {
  const { answer, problem, reload } = useAnswer<Storage>("storage");
  return (
    <>
      <h2>Your data</h2>
      <Problem text={problem} />
      {answer && (
        <>
          <p>
            {(answer.bytes / 1e6).toLocaleString(undefined, { maximumFractionDigits: 1 })} MB, in{" "}
            <code>{answer.folder}</code>
          </p>
          <Limits storage={answer} reload={reload} />
          <Export />
          <Forget reload={reload} />
        </>
      )}
    </>
  );
}
