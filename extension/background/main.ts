/** The service worker. Carries messages between the backend, the task's tabs and the side panel. */
import type { Stamped } from "../content/outbox";
import {
  control,
  type Edit,
  FILE_MISSED,
  isLive,
  messageOf,
  type PanelMessage,
  type PanelState,
  type Review,
  type UserInput,
} from "../internal";
import { pair } from "../pairing";
import type { Attach, Inspect, Observe, Perform, Protocol, SiteSwitches, Status } from "../protocol.gen";
import { Browsing } from "./browsing";
import type { CdpEvent } from "./cdp";
import { editedCall, performForUser } from "./edited";
import { clearRules } from "./fence";
import { announce, notify, openFrom } from "./notifications";
import { observe } from "./observe";
import { inspect, perform } from "./perform";
import { translate } from "./scene";
import { Socket } from "./socket";
import { releaseStrays, type TaskTab } from "./tab";
import { CLOSED, type Saved, Task } from "./task";

const MODIFIERS = ["Alt", "Control", "Meta", "Shift"];

const panels = new Set<chrome.runtime.Port>();
let task: Task | null = null;
let status: Status | null = null;
/** The tab that the task works in, or last did. */
let taskTabId: number | null = null;
let sites: SiteSwitches[] = [];
let model = "";
let wantedVersion = "";
let problem = "";
/** Settles once the tabs show the status. Requests wait for it, so the recorder is off before the agent's input. */
let shown: Promise<unknown> = Promise.resolve();
/** The queue of notifications, so that an earlier status cannot clear a later one's. */
let announced: Promise<unknown> = Promise.resolve();
/** The queue of requests. They run one at a time, even those of two sockets. */
let served: Promise<unknown> = Promise.resolve();
/** Whether the agent is acting, so that its navigations and answers to dialogs are not taken for the user's. */
let isActing = false;
const browsing = new Browsing({
  recording: () => {
    const isAttended = task?.fence.limits.sites === null && status?.phase === "thinking";
    return !isActing && (isAttended || status?.phase === "proposing" || status?.phase === "user") ? task : null;
  },
  isDriving: () => status?.phase === "user",
  switches: () => sites,
  send: fromUser,
});

/** Restores the task after Chrome has stopped the worker. Session storage is in memory, and out of the pages' reach. */
const restored = chrome.storage.session
  .get<{ task?: string | null; status?: Status | null; tabId?: number | null }>(["task", "status", "tabId"])
  .then((saved) => {
    status = saved.status ?? null;
    taskTabId = saved.tabId ?? null;
    task = saved.task ? Task.restore(JSON.parse(saved.task) as Saved) : null;
    shown = Promise.all([clearRules(), releaseStrays((tabId) => !!task?.find(tabId))]);
    connectionChanged();
  });
const socket = new Socket(restored, () => status, fromBackend, connectionChanged);

/** Delays a listener until the task is restored. Listeners must be added as the worker starts, which is earlier. */
function later<Values extends unknown[]>(listener: (...values: Values) => unknown): (...values: Values) => undefined {
  return (...values) => void restored.then(() => listener(...values));
}

/** The task goes as text. Chrome takes up to ten times as long to store a page's elements as objects. */
function save(): void {
  void chrome.storage.session.set({ task: task && JSON.stringify(task.saved), status, tabId: taskTabId });
}

function updatePanels(): void {
  const state: PanelState = {
    connection: socket.connection,
    model,
    wantedVersion,
    status,
    tabId: taskTabId,
    problem,
    sites,
  };
  for (const panel of panels) panel.postMessage(state);
}

function show(next: Status): void {
  const last = status?.episode_id === next.episode_id ? status : null;
  status = next;
  const tabId = task?.currentId ?? (last && taskTabId);
  taskTabId = tabId;
  const { phase, proposal, note, asking, teaching, offer = null } = next;
  const connected = socket.connection === "connected";
  shown = Promise.all([
    shown,
    isLive(next) ? task?.show({ phase, proposal, note, asking, teaching, offer, connected }) : task?.release(),
  ]);
  announced = Promise.allSettled([announced, shown]).then(() => announce(last, next, tabId));
  if (!isLive(next)) task = null;
  save();
  updatePanels();
}

/** Shows the backend's status. A task that the user stopped stays so, whatever was sent before the backend heard. */
function receiveStatus(sent: Status): void {
  const last = status?.episode_id === sent.episode_id ? status : null;
  const log = [...(last?.log.slice(0, sent.log_from ?? 0) ?? []), ...sent.log];
  show(last?.phase === "stopped" && isLive(sent) ? { ...last, log } : { ...sent, log });
}

function end(phase: "failed" | "stopped", note: string): void {
  if (status && isLive(status)) show({ ...status, phase, proposal: null, offer: null, note });
}

function forget(episodeId: string): void {
  if (status?.episode_id !== episodeId) return;
  end("stopped", "");
  status = null;
  save();
}

function connectionChanged(): void {
  if (socket.connection === "unpaired") end("failed", "This browser is no longer paired.");
  else if (status?.phase === "acting") show({ ...status, phase: "thinking", proposal: null });
  else if (status && isLive(status)) show(status);
  updatePanels();
}

async function serve(request: Attach | Observe | Inspect | Perform): Promise<Protocol["from_extension"]> {
  const request_id = request.id;
  try {
    await shown;
    isActing = request.type === "attach" || request.type === "perform";
    if (request.type === "attach") {
      await task?.release();
      task = new Task({ sites: request.sites, blocked: request.blocked ?? [] });
      return { type: "attached", request_id, ...(await task.begin(request)) };
    }
    if (!task) throw new Error("No task is running in this browser.");
    if (request.type === "inspect") return { type: "inspected", request_id, ...(await inspect(task, request.call)) };
    if (request.type === "perform") return { type: "performed", request_id, ...(await perform(task, request)) };
    [task.fence.limits.blocked, task.wanted] = [request.blocked ?? [], request.wanted ?? []];
    return { type: "observed", request_id, ...(await observe(task, request.screenshot)) };
  } catch (error) {
    return { type: "unable", request_id, reason: messageOf(error) };
  } finally {
    isActing = false;
  }
}

function fromBackend(message: Protocol["from_backend"]): void {
  if (message.type === "welcome") {
    [model, wantedVersion, problem] = [message.model, message.extension_version ?? "", ""];
    if (message.episode_id !== status?.episode_id)
      end("failed", "The backend went away, and could not take the task up again.");
    connectionChanged();
  } else if (message.type === "refused") problem = message.reason;
  else if (message.type === "sites") sites = message.sites;
  else if (message.type === "status") receiveStatus(message);
  else if (message.type === "notify") void notify(message);
  else if (message.type === "forgot") forget(message.episode_id);
  else if (["attach", "observe", "inspect", "perform"].includes(message.type)) {
    served = served
      .then(() => serve(message as Attach | Observe | Inspect | Perform))
      .then((answer) => socket.send(answer));
  }
  updatePanels();
}

function fromUser(input: UserInput & { id?: string }): void {
  if (!status || !isLive(status)) return;
  if (input.type === "control" && input.action === "missed" && browsing.hasJustSaid(input.reason)) return;
  socket.send({ id: crypto.randomUUID(), ...input, episode_id: status.episode_id });
  const action = input.type === "control" ? input.action : null;
  if (input.type === "allowed" || input.type === "chosen" || ["hand_back", "resume", "missed"].includes(action ?? ""))
    return;
  // The agent's hands are lifted here and now, without waiting to hear from the backend.
  task?.halt(action === "stop" ? "the user stopped the task" : "the user stepped in");
  if (input.type === "control" && action === "stop") end("stopped", input.reason);
  if (action === "stop" || action === "reject") return;
  if (task && (input.type === "acted" || action === "take_over")) task.fence.up = false;
  if (socket.connection !== "connected" && input.type !== "remarked")
    show({ ...status, phase: action === "pause" ? "paused" : "user", proposal: null });
}

/** Handles a press in the page while the agent acts. If the agent did not send it, the user did. */
function pressed(tab: TaskTab, key: string | null): void {
  const index = tab.expected.indexOf(key);
  if (index >= 0) {
    tab.expected.splice(index, 1);
  } else if (!MODIFIERS.includes(key ?? "") && !tab.halted) {
    fromUser(control(key === "Escape" ? "stop" : "take_over"));
  }
}

/** The sending of a page's newest step. A worker that wakes gets it together with a Hand back, which must wait. */
let lastStep: Promise<unknown> = Promise.resolve();

async function fromPage(
  message: Stamped,
  { tab: source, frameId = 0, documentId = "", url = "" }: chrome.runtime.MessageSender,
): Promise<void> {
  const tab = task?.find(source?.id);
  if (!task || !tab || message.type === "alive") return;
  if (message.type === "secrets") {
    task.noteSecrets(message.values);
    save();
  } else if (message.type === "pressed") {
    pressed(tab, message.key);
  } else if (message.type === "steered") {
    browsing.steered(tab, message.url);
  } else if (message.type !== "recorded" && message.type !== "leaving") {
    await Promise.all([lastStep, browsing.recordedUpTo(Date.now())]);
    fromUser(message);
  } else if (![url, source?.url ?? ""].some((each) => tab.fence.isBlocked(each))) {
    task.noteSecrets(message.before.secrets);
    const fresh = { frameId, documentId, reading: message.before };
    const made = message.type === "recorded" ? message.call : { name: "go_back" as const };
    const { call, before } = translate(tab.scene, fresh, made, task.secretPattern);
    if (message.type === "leaving") {
      tab.lastSeen = before;
      return;
    }
    const writes = task.writesBefore(message.before.at);
    const step = { id: message.id, secret: message.secret, call, before: { ...before, ...writes } };
    const sent = browsing.beforeStepIn(tab, message.before.at).then(() => fromUser({ type: "acted", ...step }));
    lastStep = Promise.allSettled([sent]);
    await sent;
  }
}

/** Sends a review and shows it at once, since a backend that has restarted after the task sends no new status. */
function review(message: Review): void {
  if (!status) return;
  socket.send({ ...message, id: crypto.randomUUID(), episode_id: status.episode_id });
  if (message.type === "rated") status = { ...status, rating: message.good };
  else {
    const lessons = status.lessons.map((each) =>
      each.id === message.lesson_id ? { ...each, keep: message.keep } : each,
    );
    status = { ...status, lessons };
  }
  save();
}

/** Sets an edited value as the user would in the page, and hands back. The recorder is off meanwhile. */
async function edit(message: Edit): Promise<void> {
  const [waiting, call] = [status, status && editedCall(status, message)];
  if (!task || !waiting || !call || socket.connection !== "connected") return;
  const own = task;
  show({ ...waiting, phase: "acting", proposal: null });
  const acting = status;
  const work = Promise.all([served, shown]).then(async () => {
    isActing = true;
    const step = await performForUser(own, call).finally(() => (isActing = false));
    const isUndisturbed = status === acting;
    if (status?.episode_id === waiting.episode_id) fromUser(step);
    if (isUndisturbed) fromUser(control("hand_back"));
  });
  served = work.catch(() => status === acting && show(waiting));
  await work;
}

async function fromPanel(message: PanelMessage): Promise<void> {
  problem = "";
  if (message.type === "pair") return pair(message.code);
  if (message.type === "set_site") return socket.send(message);
  if (message.type === "edit") return edit(message);
  if (message.type === "start")
    return socket.send({
      type: "start_task",
      task: message.task,
      tab_id: message.tabId,
      files: message.files,
      teach: message.teach,
      follows: message.follows ?? null,
      sites: message.sites ?? [],
      routine_id: message.routine?.id ?? null,
      values: message.routine?.values ?? {},
    });
  if (message.type === "rated" || message.type === "kept") return review(message);
  // Text that the user is still typing in the page belongs before this message.
  if (status?.phase === "user" && task && !task.isEmpty) await task.current.flush();
  await browsing.recordedUpTo(Date.now());
  fromUser(message);
}

function lose(tabId: number, because: string): void {
  const tab = task?.find(tabId);
  const wasCurrent = !!tab && !!task?.hasUsed(tab) && task.current === tab;
  task?.drop(tabId, because);
  if (tab && wasCurrent) browsing.closed(tab);
  if (tab && task?.isEmpty) fromUser(control("stop", because));
  if (because !== CLOSED) void tab?.release();
}

chrome.runtime.onConnect.addListener((panel) => {
  if (panel.sender?.origin !== location.origin) return;
  panels.add(panel);
  panel.onDisconnect.addListener(() => panels.delete(panel));
  panel.onMessage.addListener(
    later((message: PanelMessage) =>
      fromPanel(message)
        .catch((error) => {
          problem = messageOf(error);
        })
        .finally(updatePanels),
    ),
  );
  void restored.then(updatePanels);
});

chrome.runtime.onMessage.addListener((message: Stamped, sender, respond) => {
  void socket.ready
    .then(() => fromPage(message, sender))
    .then(() => socket.kept)
    .finally(() => respond(true));
  return true;
});
chrome.commands.onCommand.addListener(later(() => fromUser(control("stop"))));
chrome.notifications.onClicked.addListener((id) => void openFrom(id));
chrome.tabs.onRemoved.addListener(later((tabId) => lose(tabId, CLOSED)));

chrome.debugger.onEvent.addListener(
  later(({ tabId = -1, sessionId }, method, params) => {
    const tab = task?.find(tabId);
    if (method === "Inspector.targetCrashed" && !sessionId) return lose(tabId, "The task's tab crashed.");
    const answeredByUser = method === "Page.javascriptDialogClosed" && tab?.debugger.dialog;
    tab?.debugger.onEvent({ tabId, sessionId }, { method, params } as CdpEvent);
    if (tab && method === "Page.javascriptDialogOpening" && task) browsing.dialogOpened(task, tab);
    if (tab && method === "Page.fileChooserOpened") browsing.miss(FILE_MISSED);
    if (!tab || !answeredByUser) return;
    browsing.dialogClosed(tab, params as { result: boolean; userInput: string });
    void task?.showAgain(tab);
    if (status?.phase === "proposing") fromUser(control("take_over"));
  }),
);

chrome.debugger.onDetach.addListener(
  later(({ tabId }, reason) => {
    const tab = task?.find(tabId);
    tab?.debugger.detached();
    if (!tab || reason !== "canceled_by_user") return;
    task?.dismiss();
    fromUser(control("pause", "Chrome's debugging bar was dismissed. Resuming brings it back."));
  }),
);

const navigation = chrome.webNavigation;
function setNavigating(tabId: number, frameId: number, navigating: boolean): void {
  const tab = task?.find(tabId);
  if (tab && frameId === 0) tab.navigating = navigating;
  if (navigating) tab?.debugger.traffic.touch();
}
navigation.onBeforeNavigate.addListener(
  later(({ tabId, frameId, url }) => {
    setNavigating(tabId, frameId, true);
    const tab = task?.find(tabId);
    if (tab && frameId === 0) browsing.began(tab, url);
  }),
);
navigation.onErrorOccurred.addListener(
  later(({ tabId, frameId, url, error }) => {
    setNavigating(tabId, frameId, false);
    if (frameId === 0 && error === "net::ERR_BLOCKED_BY_CLIENT") task?.find(tabId)?.fence.stops(url);
  }),
);
navigation.onCommitted.addListener(later(({ tabId, frameId }) => task?.find(tabId)?.committed(frameId)));
for (const event of [navigation.onCommitted, navigation.onHistoryStateUpdated]) {
  event.addListener(
    later(({ tabId, frameId, transitionQualifiers }) => {
      if (frameId !== 0 || !task?.find(tabId) || !transitionQualifiers.includes("forward_back")) return;
      // With nobody there, it was the page's own script.
      const attended = task.fence.limits.sites === null;
      if (status?.phase === "proposing" || (status?.phase === "thinking" && attended))
        fromUser(control("take_over", "", "back"));
    }),
  );
}
for (const event of [navigation.onCommitted, navigation.onHistoryStateUpdated, navigation.onReferenceFragmentUpdated]) {
  event.addListener(
    later((details) => {
      const tab = task?.find(details.tabId);
      if (tab && details.frameId === 0) browsing.arrived(tab, details, event === navigation.onCommitted);
    }),
  );
}
chrome.tabs.onActivated.addListener(later(({ tabId }) => browsing.activated(tabId)));
chrome.windows.onFocusChanged.addListener(
  later(async (windowId) => {
    const [front] = windowId < 0 ? [] : await chrome.tabs.query({ windowId, active: true });
    if (front?.id !== undefined) await browsing.activated(front.id);
  }),
);
// Unlike `openerTabId`, this never takes a tab that the user opened with Ctrl+T for one of the task's.
navigation.onCreatedNavigationTarget.addListener(
  later(({ sourceTabId, tabId }) => {
    if (task?.find(sourceTabId) && status?.phase !== "paused") task.follow(tabId);
  }),
);

// Waking the worker is all that these are for: it reconnects as it starts.
chrome.runtime.onStartup.addListener(() => {});
chrome.alarms.onAlarm.addListener(() => {});
void chrome.alarms.create("reconnect", { periodInMinutes: 0.5 });

void chrome.storage.local.setAccessLevel({ accessLevel: "TRUSTED_CONTEXTS" }); // keeps the token from pages
void chrome.sidePanel.setPanelBehavior({ openPanelOnActionClick: true });
