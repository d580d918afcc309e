/** The fields that name an endpoint, and the search for one on this computer. */
import { useState } from "preact/hooks";
import { messageOf } from "../internal";
import type { FoundServer, ModelState } from "../protocol.gen";
import { Problem } from "../ui/action";
import { ask } from "../ui/api";

export function Endpoint({ model }: { model: ModelState }) {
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

export function LocalServer({ model }: { model: ModelState }) {
  const [found, setFound] = useState<FoundServer[] | "looking" | null>(null);
  const [picked, setPicked] = useState(0);
  const [problem, setProblem] = useState("");
  const look = () => {
    setFound("looking");
    setPicked(0);
    setProblem("");
    ask<FoundServer[]>("model/look", {}).then(setFound, (error) => {
      setFound(null);
      setProblem(messageOf(error));
    });
  };
  const usual = model.presets.filter(({ needs_key }) => !needs_key);
  const offers = Array.isArray(found) ? found.flatMap((each) => each.models.map((name) => ({ ...each, name }))) : null;
  const offer = offers?.[picked];
  return (
    <>
      <button type="button" disabled={found === "looking"} onClick={look}>
        Look for one
      </button>
      <p class="quiet">
        It asks only this computer, at the usual ports of {usual.map(({ title }) => title).join(", ")}.
      </p>
      <Problem text={problem} />
      {offers?.length === 0 && (
        <p class="note" role="status">
          No server lists a model there. Start one and look again, or give its address under the next choice.
        </p>
      )}
      {offer && (
        <>
          <label class="field">
            Found
            <select value={picked} onChange={(event) => setPicked(Number(event.currentTarget.value))}>
              {offers.map(({ name, address }, index) => (
                <option key={index} value={index}>
                  {name}, at port {new URL(address).port}
                </option>
              ))}
            </select>
          </label>
          <p class="quiet">{usual.find(({ name }) => name === offer.provider)?.advice}</p>
          <input type="hidden" name="endpoint" value={offer.address} />
          <input type="hidden" name="name" value={offer.name} />
        </>
      )}
    </>
  );
}
