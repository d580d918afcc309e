import { useEffect, useState } from "preact/hooks";
import type { SetSite, SiteSwitches } from "../protocol.gen";
import { covers } from "../sites";

type Switch = Exclude<keyof SiteSwitches, "site" | "permits">;
/** `steps` counts those of the task, any of which may have added a permit. */
type Props = { site: string | null; sites: SiteSwitches[]; steps: number; send: (change: SetSite) => void };

const NO_CHANGE: SetSite = {
  type: "set_site",
  site: null,
  autopilot: null,
  blocked: null,
  store: null,
  train: null,
  send: null,
  withdraw: null,
};
const DEFAULTS: Record<Switch, boolean> = { autopilot: false, store: true, train: true, send: true, blocked: false };
const LABELS: Record<Switch, [label: string, hint: string]> = {
  autopilot: [
    "Autopilot",
    "Runs harmless steps, and those like one that you have allowed here. It asks about the rest.",
  ],
  store: ["Store tasks", "Keeps pages, screenshots and corrections on this computer."],
  train: ["Learn from tasks", "Makes and runs routines, and trains on what was stored."],
  send: ["Send to an endpoint", "Lets a model that you run elsewhere see this site."],
  blocked: ["Block", "Backseat neither opens nor looks at this site."],
};

/** The switches for the site in the active tab. */
export function Site({ site, sites, steps, send }: Props) {
  const [isOpen, setOpen] = useState(false);
  useEffect(() => send(NO_CHANGE), [site, isOpen, isOpen && steps]); // the command line may have changed them
  if (!site) return null;
  const own = sites.find((each) => each.site === site) ?? DEFAULTS;
  const permits = sites.find((each) => each.site === site)?.permits ?? [];
  const rows = (Object.keys(DEFAULTS) as Switch[]).map((name) => {
    // A rule for a parent domain holds here too, and is changed there.
    const parent = sites.find(
      (each) => name !== "autopilot" && each.site !== site && covers(each.site, site) && each[name] !== DEFAULTS[name],
    );
    return { name, parent, on: (parent ?? own)[name] };
  });
  const changed = rows.filter(({ name, on }) => on !== DEFAULTS[name]);
  const blocked = changed.some(({ name }) => name === "blocked");
  const summary = blocked
    ? ["blocked"]
    : changed.map(({ name, on }) => `${LABELS[name][0].toLowerCase()}: ${on ? "on" : "off"}`);
  return (
    <details class="site" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        {site} <span class="quiet">{summary.join(", ") || "asks at every step"}</span>
      </summary>
      {rows.map(({ name, parent, on }) => (
        <label class="switch" key={name}>
          <input
            type="checkbox"
            checked={on}
            disabled={!!parent || (blocked && name !== "blocked")}
            onChange={(event) => send({ ...NO_CHANGE, site, [name]: event.currentTarget.checked })}
          />
          <span>
            {LABELS[name][0]}
            <span class="quiet">{parent ? `Set for all of ${parent.site}.` : LABELS[name][1]}</span>
          </span>
        </label>
      ))}
      {permits.length > 0 && (
        <section class="permits" aria-label="Permits">
          <h2>Autopilot may also</h2>
          {permits.map(({ likeness, label, irreversible }) => (
            <div class="saved" key={likeness}>
              <span>
                {label} {irreversible && <span class="quiet">may be impossible to undo</span>}
              </span>
              <button
                type="button"
                aria-label={`Withdraw: ${label}`}
                onClick={() => send({ ...NO_CHANGE, site, withdraw: likeness })}
              >
                Withdraw
              </button>
            </div>
          ))}
        </section>
      )}
    </details>
  );
}
