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

function Endpoint({ model }: Pick<Props, "model">) {
  const [preset, setPreset] = useState(model.presets.find(({ address }) => address === model.address));
  const [address, setAddress] = useState(model.address ?? "");
  const hasKey = model.key !== null && address === model.address;
  const pick = (name: string) => {
    const picked = model.presets.find((each) => each.name === name);
    setPreset(picked);
    setAddress(picked?.address ?? "");
  };
  return (
    <>
      <label class="field">
        Provider
        <select name="provider" value={preset?.name ?? ""} onChange={(event) => pick(event.currentTarget.value)}>
          <option value="">Another server</option>
          {model.presets.map(({ name, title }) => (
            <option key={name} value={name}>
              {title}
            </option>
          ))}
        </select>
      </label>
      {preset?.advice && <p class="quiet">{preset.advice}</p>}
      <label class="field">
        Address
        <input
          name="endpoint"
          required
          placeholder="http://localhost:8000/v1"
          value={address}
          onInput={(event) => {
            setAddress(event.currentTarget.value);
            // Otherwise the key in that provider's variable would go to this address.
            if (preset?.needs_key) setPreset(undefined);
          }}
        />
      </label>
      <label class="field">
        Model name
        <input name="name" required defaultValue={model.endpoint ? model.name : ""} />
      </label>
      <label class="field">
        Key
        <input
          name="key"
          type="password"
          autocomplete="off"
          placeholder={
            hasKey ? "Leave empty to keep the one you gave" : preset && !preset.needs_key ? "Usually not needed" : ""
          }
        />
        <span class="quiet">It is kept in your system's keyring, and sent only to this address.</span>
      </label>
    </>
  );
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

function Choice({ model, reload }: Props) {
  const [remote, setRemote] = useState(model.endpoint !== null);
  const { act, outcome } = useAction(reload);
  const submit = (event: SubmitEvent) => {
    const { endpoint, name, key, provider } = fieldsOf(event);
    void act("model", { endpoint, model: name, key, provider });
  };
  const download = model.local_download_gb ? `A ${model.local_download_gb} GB download` : "Already downloaded";
  return (
    <form onSubmit={submit}>
      <label class="switch">
        <input type="radio" name="where" checked={!remote} onChange={() => setRemote(false)} />
        <span>
          On this computer
          <span class="quiet">
            {download}; about {model.local_memory_gb} GB of memory with the trainer. It handles single steps, short
            forms and what you teach it, and asks when it is not sure.
          </span>
        </span>
      </label>
      <label class="switch">
        <input type="radio" name="where" checked={remote} onChange={() => setRemote(true)} />
        <span>
          At an endpoint
          <span class="quiet">
            A hosted model, or a server of your own. It is sent your tasks' pages and screenshots. What it solves and
            you approve becomes a routine.
          </span>
        </span>
      </label>
      {remote && <Endpoint model={model} />}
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
        {model.state === "ready" && <Key model={model} reload={reload} />}
      </details>
    </>
  );
}
