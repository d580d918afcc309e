/** The side panel: pairs the browser, and starts, pauses and stops a task. */
import { render } from "preact";
import { useEffect } from "preact/hooks";
import { isLive, isRepeat, type PanelMessage, type PanelState, swallow } from "../internal";
import type { ModelState } from "../protocol.gen";
import { Problem } from "../ui/action";
import { useAnswer } from "../ui/api";
import { Outdated, Pairing } from "./connection";
import { Loading, Model } from "./model";
import { Lessons } from "./review";
import { Site } from "./site";
import { Start } from "./start";
import { Steps, Task } from "./task";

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
    render(<Panel {...state} />, document.querySelector("main") as HTMLElement);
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

function Panel({ connection, model, wantedVersion, status, problem, sites }: PanelState) {
  const connected = connection === "connected";
  const live = isLive(status);
  const { answer: chosen, reload } = useAnswer<ModelState>(connected ? "model" : null, 1500);
  const absent = connection === "connecting" ? "Connecting…" : "Not connected";
  const isIdle = connected && !live;
  // The task and any refusal are at the top, and a routine's Run button may be far below.
  useEffect(() => scrollTo(0, 0), [status?.episode_id, live, problem]);
  return (
    <>
      <header>
        <h1>Backseat</h1>
        <span class="quiet">{connected ? (chosen?.name ?? model).split("/").at(-1) : absent}</span>
        <a href="dashboard.html" target="_blank" rel="noopener">
          Dashboard
        </a>
      </header>
      <Problem text={problem} />
      {(connection === "unpaired" || connection === "unreachable") && <Pairing connection={connection} send={send} />}
      {(isIdle || connection === "incompatible") && <Outdated wanted={connected ? wantedVersion : ""} />}
      {status && <Task status={status} send={send} />}
      {isIdle && chosen && <Loading model={chosen} />}
      {isIdle && <Start last={status} hasModel={chosen?.usable !== false} send={send} />}
      {isIdle && chosen && <Model model={chosen} reload={reload} />}
      {connected && <Site sites={sites} steps={status?.log.length ?? 0} send={send} />}
      {/* A recording makes a lesson of each step, and those would push its routine out of sight. */}
      {status?.teaching && <Lessons lessons={status.lessons ?? []} send={send} />}
      {status && <Steps log={status.log} />}
    </>
  );
}
