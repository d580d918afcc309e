/** The side panel, as a conversation: the task on top, suggestions below it, and the input at the bottom. */
import { render } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { isLive, isRepeat, type PanelMessage, type PanelState, swallow } from "../internal";
import type { ModelState, RoutineRow } from "../protocol.gen";
import { Problem } from "../ui/action";
import { useAnswer, withQuery } from "../ui/api";
import { Missed, ScheduleList, useSchedules } from "../ui/schedules";
import { useAnswering } from "./answering";
import { useActiveSite, useProfile } from "./browser";
import { Outdated, Pairing } from "./connection";
import { Controls } from "./controls";
import { Loading, Model } from "./model";
import { Lessons } from "./review";
import { Routines } from "./routines";
import { Saved } from "./saved";
import { Site } from "./site";
import { Start, useStarting } from "./start";
import { Steps, Task } from "./task";
import { Tour, useTour } from "./tour";

let port = connect();
let latest: PanelState | null = null;
/** The state in which Start was pressed, until the backend has answered that. */
let startedFrom: PanelState | null = null;

function connect(): chrome.runtime.Port {
  const opened = chrome.runtime.connect();
  opened.onMessage.addListener((state: PanelState) => {
    const isAnswered = state.problem || state.status?.episode_id !== startedFrom?.status?.episode_id;
    if (isAnswered || state.connection !== "connected") startedFrom = null;
    latest = state;
    render(<Panel {...state} />, document.body);
  });
  // Chrome stops an idle service worker. Connecting again starts it.
  opened.onDisconnect.addListener(() => setTimeout(() => (port = connect()), 500));
  return opened;
}

function send(message: PanelMessage): void {
  if (message.type === "start") {
    if (startedFrom) return;
    startedFrom = latest;
  }
  port.postMessage(message);
}

/** Drops the second click of a double click, whatever has come under the pointer. */
function dropRepeat(event: MouseEvent): void {
  const target = event.target as Element;
  const takesText = target.matches("textarea, input:not([type=checkbox], [type=file])");
  if (isRepeat(event, target.matches(".stop")) && !takesText) swallow(event);
}

addEventListener("click", dropRepeat, true);

function Panel({ connection, model, wantedVersion, status, tabId, problem, sites }: PanelState) {
  const connected = connection === "connected";
  const live = isLive(status);
  const isIdle = connected && !live;
  const [site, profile] = [useActiveSite(), useProfile(connected)];
  const { answer: chosen, reload } = useAnswer<ModelState>(connected ? "model" : null, 1500);
  const routines = useAnswer<RoutineRow[]>(isIdle && site ? withQuery("routines", { site }) : null, 2000);
  const [schedules, tour] = [useSchedules(connected), useTour(connected ? profile : null, status)];
  const [starting, answering] = [useStarting(status, send), useAnswering(status, send)];
  // A task that needs the user comes before the settings, which keep what is typed in them meanwhile.
  const [settingsAre, setSettings] = useState<"closed" | "open" | "behind">("closed");
  const inSettings = settingsAre === "open" && connected;
  const thread = useRef<HTMLElement>(null);
  // The task and any refusal are at the top, and a routine's Run button may be far below.
  useEffect(
    () => thread.current?.scrollTo(0, 0),
    [status?.episode_id, status?.proposal?.id, live, problem, inSettings],
  );
  useEffect(() => setSettings((now) => (now === "open" ? "behind" : now)), [status?.episode_id, status?.proposal?.id]);

  const isTouring = !!tour && tour.site === site;
  const [isPutOff, setPutOff] = useState(false);
  const isWelcoming = isIdle && !!chosen?.first_run && !status && !isPutOff && !isTouring && !inSettings;
  // The form that a failed choice has brought up stays, with what is typed in it, while the next one is tried.
  const hasFailed = useRef(false);
  hasFailed.current = !!chosen?.problem || (hasFailed.current && chosen?.state !== "ready");
  const absent = connection === "connecting" ? "Connecting…" : "Not connected";
  const name = chosen?.first_run && !chosen.usable ? "" : (chosen?.name ?? model).split("/").at(-1);
  const hasModel = chosen?.usable !== false;
  const settings = (
    <>
      {chosen && <Model model={chosen} reload={reload} />}
      {isIdle && chosen && <Loading model={chosen} />}
      <h2>Schedules</h2>
      {schedules.schedules.length === 0 && <p class="quiet">There are none. Open a routine, and press Schedule.</p>}
      <ScheduleList {...schedules} />
    </>
  );
  const welcome = chosen && (
    <>
      <Model model={chosen} reload={reload} />
      <Loading model={chosen} />
      <button type="button" class="link" onClick={() => setPutOff(true)}>
        Decide later
      </button>
    </>
  );
  const conversation = (
    <>
      {(connection === "unpaired" || connection === "unreachable") && <Pairing connection={connection} send={send} />}
      {(isIdle || connection === "incompatible") && <Outdated wanted={connected ? wantedVersion : ""} />}
      {isIdle && <Missed {...schedules} />}
      {isTouring && <Tour tour={tour} isLive={live} setText={starting.setText} />}
      {status && <Task status={status} tabId={tabId} answering={answering} send={send} />}
      {status && live && <Steps log={status.log} isOpen />}
      {isIdle && chosen && hasFailed.current && <Model model={chosen} reload={reload} />}
      {isIdle && chosen?.first_run && !chosen.usable && !hasFailed.current && !isTouring && (
        <p class="quiet">No model is chosen yet. Settings has the choice.</p>
      )}
      {isIdle && chosen && <Loading model={chosen} />}
      {isIdle && tour && !isTouring && tour.isOffered && <Tour tour={tour} />}
      {isIdle && routines.answer && (!isTouring || routines.answer.length > 0) && (
        <Routines routines={routines.answer} reload={routines.reload} {...{ schedules, profile, starting }} />
      )}
      {isIdle && (
        <Saved profile={profile} lastId={status?.phase === "done" ? status.episode_id : null} start={starting.start} />
      )}
      {/* A recording makes a lesson of each step, and those would push its routine out of sight. */}
      {status?.teaching && <Lessons lessons={status.lessons ?? []} send={send} isFolded />}
      {status && !live && <Steps log={status.log} />}
    </>
  );
  return (
    <>
      <header>
        <h1>Backseat</h1>
        <span class="quiet">{connected ? name : absent}</span>
        <a href="dashboard.html" target="_blank" rel="noopener">
          Dashboard
        </a>
        <button
          type="button"
          disabled={!connected}
          aria-pressed={inSettings}
          onClick={() => setSettings(inSettings ? "closed" : "open")}
        >
          Settings
        </button>
        {connected && !isWelcoming && <Site site={site} sites={sites} steps={status?.log.length ?? 0} send={send} />}
      </header>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and so must take the keyboard */}
      <main ref={thread} tabIndex={0}>
        <Problem text={problem} />
        {settingsAre !== "closed" && (
          <div class={inSettings ? "stack" : ""} hidden={!inSettings}>
            {settings}
          </div>
        )}
        {!inSettings && (isWelcoming ? welcome : conversation)}
      </main>
      {status && live && !inSettings && <Controls status={status} answering={answering} />}
      {isIdle && !isWelcoming && !inSettings && (
        <Start
          starting={starting}
          canStart={hasModel || !!routines.answer?.some(({ disabled }) => !disabled)}
          follows={hasModel && status?.phase === "done" && !status.teaching ? status : null}
          teachesFirst={isTouring && !!tour.steps[tour.done]?.teach}
        />
      )}
    </>
  );
}
