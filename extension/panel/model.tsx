/** Which model drives: how far it has loaded, and choosing another. */
import { useState } from "preact/hooks";
import type { ModelState } from "../protocol.gen";
import { fieldsOf, Problem, useAction } from "../ui/action";
import { Endpoint, LocalServer } from "./endpoint";

type Props = { model: ModelState; reload: () => void };

function progressOf({ state, endpoint, usable, local_download_gb }: ModelState): string {
  if (state === "trying") return "Trying the model on a short task of our own…";
  if (state === "ready") return "";
  const then = usable ? "" : " Until it is ready, you can teach a task and run routines.";
  return local_download_gb && (usable || !endpoint)
    ? `Downloading the model (${local_download_gb} GB). This happens once.${then}`
    : `Loading the model…${then}`;
}

function Key({ model, reload }: Props) {
  const { act, busy, outcome } = useAction(reload);
  if (!model.key) return null;
  return (
    <div class="stack kept-key">
      <p class={model.key === "keyring" ? "quiet" : "note"}>
        {model.key === "keyring"
          ? `Your key for ${model.endpoint} is in the system's keyring.`
          : "No keyring could be opened on this computer, so the key is kept only until Backseat stops."}
      </p>
      <button type="button" disabled={busy} onClick={() => act("model/forget-key", {})}>
        Remove the key
      </button>
      {outcome}
    </div>
  );
}

type Way = "local" | "server" | "hosted";

function waysOf(model: ModelState): Record<Way, [title: string, can: string, costs: string]> {
  const download = model.local_download_gb ? `A ${model.local_download_gb} GB download` : "Already downloaded";
  return {
    local: [
      "Only this computer",
      "Does what you teach it. Untaught, it gets about half of simple steps right.",
      model.has_torch
        ? `Free and private. ${download}; about ${model.local_memory_gb} GB of memory with the trainer.`
        : "torch is not installed, so there is no local model here, and nothing is trained.",
    ],
    server: [
      "A model server on this computer",
      "Also tries new jobs, as well as that model can.",
      `Free and private, if you already run one such as Ollama.`,
    ],
    hosted: [
      "A hosted model",
      "Also tries new jobs. What it solves can become a routine.",
      `You pay the provider, which is sent your tasks' pages and screenshots.`,
    ],
  };
}

function Choice({ model, reload }: Props) {
  const [way, setWay] = useState<Way>(model.endpoint !== null || !model.has_torch ? "hosted" : "local");
  const { act, outcome } = useAction(reload);
  const submit = (event: SubmitEvent) => {
    const { endpoint, name, key, provider, device } = fieldsOf(event);
    if (way === "local" || endpoint) void act("model", { endpoint, model: name, key, provider, device });
  };
  const ways = waysOf(model);
  return (
    <form onSubmit={submit}>
      {(Object.keys(ways) as Way[]).map((each) => (
        <div class="card stack way" key={each}>
          <label class="switch">
            <input
              type="radio"
              name="way"
              checked={way === each}
              disabled={each === "local" && !model.has_torch}
              onChange={() => setWay(each)}
            />
            <span>
              <b>{ways[each][0]}</b>
              <span class="quiet">{ways[each][1]}</span>
              <span class="quiet">{ways[each][2]}</span>
            </span>
          </label>
          {way === each && each === "local" && model.gpu && (
            <label class="switch">
              <input type="checkbox" name="device" value={model.gpu.device} defaultChecked={model.on_gpu} />
              <span>
                Use {model.gpu.name}
                <span class="quiet">
                  It gave the CPU's results in a short check. The trainer follows at its next start.
                </span>
              </span>
            </label>
          )}
          {way === each && each === "server" && <LocalServer model={model} />}
          {way === each && each === "hosted" && <Endpoint model={model} />}
        </div>
      ))}
      {way !== "local" && model.has_torch && model.local_download_gb > 0 && (
        <p class="quiet">
          Training on what you teach will also download the small model ({model.local_download_gb} GB).
        </p>
      )}
      <button type="submit" class="primary" disabled={model.state === "trying"}>
        {way === "local" ? "Use this computer" : "Try it, and use it if it works"}
      </button>
      {outcome}
    </form>
  );
}

export function Loading({ model }: Pick<Props, "model">) {
  const gpu = model.gpu && !model.on_gpu && !model.endpoint && `${model.gpu.name} works. You can use it, in Settings.`;
  const progress = progressOf(model) || gpu;
  return progress ? (
    <p class={model.state === "ready" ? "quiet" : "note"} role="status">
      {progress}
    </p>
  ) : null;
}

export function Model({ model, reload }: Props) {
  const next = model.usable ? `${model.name} is still in use.` : "";
  const still = model.usable ? "" : " Teaching and routines work without a model.";
  return (
    <section>
      <Problem text={model.problem && `${model.problem} ${next} Try again, or choose another below.${still}`} />
      <h2>{model.first_run ? "How should Backseat run?" : "Model"}</h2>
      <p class="quiet">
        {model.first_run
          ? "Teaching works in each. Settings can change it."
          : model.usable && `${model.name} drives, ${model.endpoint ? `at ${model.endpoint}` : "on this computer"}.`}
      </p>
      {model.fixed ? (
        <p class="quiet">It was set by a flag or a variable. Start Backseat without that to choose here.</p>
      ) : (
        <Choice model={model} reload={reload} />
      )}
      {model.state === "ready" && <Key model={model} reload={reload} />}
    </section>
  );
}
