/** Which model drives: how far it has loaded, and choosing another. */
import { useState } from "preact/hooks";
import type { ModelState } from "../protocol.gen";
import { fieldsOf, Problem, useAction } from "../ui/action";

type Props = { model: ModelState; reload: () => void };

function progressOf({ state, endpoint, usable, local_download_gb }: ModelState): string {
  if (state === "trying") return "Trying the model on a short task of our own…";
  if (state === "ready") return "";
  const then = usable ? "" : " Until it is ready, you can teach a task and run routines.";
  return local_download_gb && (usable || !endpoint)
    ? `Downloading the model (${local_download_gb} GB). This happens once.${then}`
    : `Loading the model…${then}`;
}

function Choice({ model, reload }: Props) {
  const [remote, setRemote] = useState(model.endpoint !== null);
  const { act, outcome } = useAction(reload);
  const submit = (event: SubmitEvent) => {
    const { endpoint, name } = fieldsOf(event);
    void act("model", { endpoint, model: name });
  };
  const download = model.local_download_gb ? `A ${model.local_download_gb} GB download` : "Already downloaded";
  return (
    <form onSubmit={submit}>
      <label class="switch">
        <input type="radio" name="where" checked={!remote} onChange={() => setRemote(false)} />
        <span>
          On this computer
          <span class="quiet">
            SmolVLM-256M. {download}; about {model.local_memory_gb} GB of memory with the trainer. It handles short
            forms and what you teach it.
          </span>
        </span>
      </label>
      <label class="switch">
        <input type="radio" name="where" checked={remote} onChange={() => setRemote(true)} />
        <span>
          At an endpoint
          <span class="quiet">
            An OpenAI-compatible server, which is sent your tasks' pages and screenshots. If it wants a key, start
            Backseat with OPENAI_API_KEY set.
          </span>
        </span>
      </label>
      {remote && (
        <>
          <label class="field">
            Address
            <input name="endpoint" required placeholder="http://localhost:8000/v1" />
          </label>
          <label class="field">
            Model name
            <input name="name" required />
          </label>
        </>
      )}
      <button type="submit" disabled={model.state === "trying"}>
        Try it, and use it if it works
      </button>
      {outcome}
    </form>
  );
}

export function Loading({ model }: Pick<Props, "model">) {
  const progress = progressOf(model);
  return progress ? (
    <p class="note" role="status">
      {progress}
    </p>
  ) : null;
}

export function Model({ model, reload }: Props) {
  const next = model.usable ? `${model.name} is still in use.` : "";
  const still = model.usable ? "" : " Teaching and routines work without a model.";
  return (
    <>
      <Problem text={model.problem && `${model.problem} ${next} Try again, or choose another below.${still}`} />
      <details open={model.problem ? true : undefined}>
        <summary>
          Model <span class="quiet">{model.endpoint ? `at ${model.endpoint}` : "on this computer"}</span>
        </summary>
        {model.fixed ? (
          <p class="quiet">It was set by a flag or a variable. Start Backseat without that to choose here.</p>
        ) : (
          <Choice model={model} reload={reload} />
        )}
      </details>
    </>
  );
}
