/** Tells the user on the desktop about a task that they did not start: when it needs them, and when it has ended. */
import { clip, isLive } from "../internal";
import type { Notify, Status } from "../protocol.gen";

const NEEDS_USER: Status["phase"][] = ["proposing", "user", "paused"];
const ENDINGS: Partial<Record<Status["phase"], string>> = { done: "Done", failed: "Not finished" };

/** The id says where a click leads, so that it still does after Chrome has stopped the worker. */
type Place = { tabId: number | null; page: string };

async function create(place: Place, title: string, text: string, requireInteraction: boolean): Promise<void> {
  const id = JSON.stringify(place);
  await chrome.notifications.clear(id); // an update would not come up again
  const message = clip(text, 300);
  await chrome.notifications.create(id, { type: "basic", iconUrl: "icon.png", title, message, requireInteraction });
}

export function notify({ title, text }: Notify): Promise<void> {
  return create({ tabId: null, page: `routines?${crypto.randomUUID()}` }, title, text, true);
}

/** Follows a change of status. The tab of a task that is done is closed, unless the user is looking at it. */
export async function announce(last: Status | null, next: Status, tabId: number | null): Promise<void> {
  const isNews = last?.phase !== next.phase || last.proposal?.id !== next.proposal?.id;
  if ((next.origin ?? "user") === "user" || !isNews) return;
  const place = { tabId, page: `tasks/${next.episode_id}` };
  const tab = tabId === null ? null : await chrome.tabs.get(tabId).catch(() => null);
  const isWatched = !!tab?.active && (await chrome.windows.get(tab.windowId)).focused;
  const title = NEEDS_USER.includes(next.phase) ? !isWatched && "Backseat needs you" : ENDINGS[next.phase];
  if (title) await create(place, title, `${next.task}\n${next.note}`.trim(), isLive(next));
  else await chrome.notifications.clear(JSON.stringify(place));
  if (next.phase === "done" && tabId !== null && tab && !tab.active) await chrome.tabs.remove(tabId);
}

export async function openFrom(id: string): Promise<void> {
  const { tabId, page }: Place = JSON.parse(id);
  const own = tabId === null ? null : await chrome.tabs.update(tabId, { active: true }).catch(() => null);
  const tab = own ?? (await chrome.tabs.create({ url: `dashboard.html#${page.split("?")[0]}` }));
  await Promise.all([chrome.windows.update(tab.windowId, { focused: true }), chrome.notifications.clear(id)]);
}
