/** The service worker. Carries messages between the backend, the task's tabs and the side panel. */
import { isLive, messageOf, type PanelMessage, type PanelState, type UserInput } from "../internal";
import type { Attach, Observe, Perform, Protocol, Status } from "../protocol.gen";
import type { CdpEvent } from "./cdp";
import { observe } from "./observe";
import { perform } from "./perform";
import { Socket } from "./socket";
import { TaskTabs } from "./task";

const panels = new Set<chrome.runtime.Port>();
const socket = new Socket(fromBackend, connectionChanged);
let tabs: TaskTabs | null = null;
let status: Status | null = null;
let model = "";
let problem = "";
/** Requests wait for this, so that the recorder is off before the agent's input arrives. */
let shown: Promise<unknown> = Promise.resolve();

function updatePanels(): void {
  const state: PanelState = { connection: socket.connection, model, status, problem };
  for (const panel of panels) panel.postMessage(state);
}

function show(next: Status): void {
  status = next;
  shown = Promise.all([shown, isLive(next) ? tabs?.show(next) : tabs?.release()]);
  if (!isLive(next)) tabs = null;
  updatePanels();
}

function connectionChanged(): void {
  if (status && isLive(status)) show({ ...status, phase: "failed", proposal: null, note: "The backend went away." });
  updatePanels();
}

async function serve(request: Attach | Observe | Perform): Promise<Protocol["from_extension"]> {
  const request_id = request.id;
  try {
    await shown;
    if (request.type === "attach") {
      await tabs?.release();
      tabs = new TaskTabs(request.sites);
      await tabs.begin(request.tab_id);
      return { type: "attached", request_id };
    }
    if (!tabs) throw new Error("No task is running in this browser.");
    return request.type === "observe"
      ? { type: "observed", request_id, ...(await observe(tabs)) }
      : { type: "performed", request_id, ...(await perform(tabs, request.call)) };
  } catch (error) {
    return { type: "unable", request_id, reason: messageOf(error) };
  }
}

function fromBackend(message: Protocol["from_backend"]): void {
  if (message.type === "welcome") [model, problem] = [message.model, ""];
  else if (message.type === "refused") problem = message.reason;
  else if (message.type === "status") show(message);
  else if (message.type !== "stored") void serve(message).then((answer) => socket.send(answer));
  updatePanels();
}

function fromUser(input: UserInput): void {
  if (status) socket.send({ ...input, id: crypto.randomUUID(), episode_id: status.episode_id });
}

async function fromPanel(message: PanelMessage): Promise<void> {
  problem = "";
  if (message.type === "pair") return socket.pair(message.code);
  if (message.type === "start") return socket.send({ type: "start_task", task: message.task, tab_id: message.tabId });
  // Text that the user is still typing in the page belongs before this message.
  if (status?.phase === "user") await tabs?.current.ask("flush").catch(() => {});
  fromUser(message);
}

chrome.runtime.onConnect.addListener((panel) => {
  if (panel.sender?.origin !== location.origin) return;
  panels.add(panel);
  panel.onDisconnect.addListener(() => panels.delete(panel));
  panel.onMessage.addListener((message: PanelMessage) =>
    fromPanel(message)
      .catch((error) => {
        problem = messageOf(error);
      })
      .finally(updatePanels),
  );
  updatePanels();
});

chrome.runtime.onMessage.addListener((input: UserInput, sender) => {
  if (tabs?.find(sender.tab?.id)) fromUser(input);
});

chrome.debugger.onEvent.addListener(({ tabId }, method, params) =>
  tabs?.find(tabId)?.onEvent({ method, params } as CdpEvent),
);

chrome.debugger.onDetach.addListener(({ tabId }, reason) => {
  const tab = tabs?.find(tabId);
  if (!tab) return;
  void tab.show(null);
  const dismissed = reason === "canceled_by_user";
  tabs?.drop(tab.id, dismissed ? "Chrome's debugging bar was dismissed." : undefined);
  // With no tab left, a proposal would wait for ever.
  if (tabs?.isEmpty && status?.phase !== "acting") fromUser({ type: "control", action: "stop" });
});

// Unlike `openerTabId`, this never takes a tab that the user opened with Ctrl+T for one of the task's.
chrome.webNavigation.onCreatedNavigationTarget.addListener(({ sourceTabId, tabId }) => {
  if (tabs?.find(sourceTabId)) tabs.follow(tabId);
});

// Waking the worker is all that these are for: it reconnects as it starts.
chrome.runtime.onStartup.addListener(() => {});
chrome.alarms.onAlarm.addListener(() => {});
void chrome.alarms.create("reconnect", { periodInMinutes: 0.5 });

void chrome.storage.local.setAccessLevel({ accessLevel: "TRUSTED_CONTEXTS" }); // keeps the token from pages
void chrome.sidePanel.setPanelBehavior({ openPanelOnActionClick: true });
