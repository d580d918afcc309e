/** The side panel: pairs the browser, and starts, pauses and stops a task. */
import { render } from "preact";
import { isLive, type PanelMessage, type PanelState } from "../internal";
import { Entry } from "./entry";
import { Site } from "./site";
import { Start } from "./start";
import { Task } from "./task";

let port = connect();

function connect(): chrome.runtime.Port {
  const opened = chrome.runtime.connect();
  opened.onMessage.addListener((state: PanelState) =>
    render(<Panel {...state} />, document.querySelector("main") as HTMLElement),
  );
  // Chrome stops an idle service worker. Connecting again starts it.
  opened.onDisconnect.addListener(() => setTimeout(() => (port = connect()), 500));
  return opened;
}

function send(message: PanelMessage): void {
  port.postMessage(message);
}

function Pairing({ connection }: Pick<PanelState, "connection">) {
  return (
    <>
      <p>
        {connection === "unpaired"
          ? "Start Backseat in a terminal, then paste the pairing code that it prints."
          : "Backseat is not answering. Start it in a terminal, and this panel will connect. If it is running, paste its pairing code again."}
      </p>
      <Entry
        main
        label="Pairing code"
        placeholder="8437-…"
        button="Pair"
        onSubmit={(code) => send({ type: "pair", code })}
      />
    </>
  );
}

function Panel({ connection, model, status, problem, sites }: PanelState) {
  const connected = connection === "connected";
  const live = isLive(status);
  const absent = connection === "connecting" ? "Connecting…" : "Not connected";
  return (
    <>
      <header>
        <h1>Backseat</h1>
        <span class="quiet">{connected ? model.split("/").at(-1) : absent}</span>
      </header>
      {problem && (
        <p class="problem" role="alert">
          {problem}
        </p>
      )}
      {(connection === "unpaired" || connection === "unreachable") && <Pairing connection={connection} />}
      {connected && !live && <Start initial={status?.phase === "failed" ? status.task : ""} send={send} />}
      {connected && <Site sites={sites} send={send} />}
      {status && <Task status={status} send={send} />}
    </>
  );
}
