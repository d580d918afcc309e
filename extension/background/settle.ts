/** Waits until a page has loaded and stopped changing. A page that never does gets a bounded wait. */
import { sleep } from "../internal";
import type { TaskTab } from "./tab";

const POLL_MS = 30;
const QUIET_MS = 80;
/** The longest wait for a page that has arrived, and goes on changing. */
const RESTLESS_MS = 3000;
/** The longest wait for the page itself to arrive. */
const LOAD_MS = 15_000;

async function look(tab: TaskTab): Promise<{ arriving: boolean; reasons: string[]; quietFor: number }> {
  const { status, url } = await chrome.tabs.get(tab.id);
  const loading = status === "loading";
  if (loading && tab.navigating) return { arriving: true, reasons: [], quietFor: 0 };
  const frames = new Set([0, ...tab.scene.parts.map(({ frameId }) => frameId)]);
  const [timers, ...pulses] = await Promise.all([
    tab.debugger.timersPending(),
    ...[...frames].map((frameId) => tab.ask(frameId, "pulse").catch(() => null)),
  ]);
  const { traffic } = tab.debugger;
  const quietFor = Math.min(...pulses.map((pulse) => pulse?.quietFor ?? QUIET_MS));
  const tests = {
    loading,
    timers,
    blank: tab.isPopup && (url || "about:blank") === "about:blank",
    requests: traffic.busy,
    unfinished: pulses.some((pulse) => pulse?.unfinished),
    changing: quietFor < QUIET_MS,
  };
  const reasons = Object.entries(tests).flatMap(([reason, holds]) => (holds ? reason : []));
  for (const reason of tab.endless) if (!reasons.includes(reason)) tab.endless.delete(reason);
  return {
    arriving: loading && (tab.navigating || !!pulses[0]?.parsing),
    reasons: reasons.filter((reason) => !tab.endless.has(reason)),
    quietFor: Math.min(Date.now() - traffic.lastActivity, tab.endless.has("changing") ? QUIET_MS : quietFor),
  };
}

export async function settle(tab: TaskTab, isOver: () => boolean): Promise<void> {
  const started = Date.now();
  let arrived = started;
  while (!tab.debugger.dialog && !isOver()) {
    const { arriving, reasons, quietFor } = await look(tab);
    if (arriving) arrived = Date.now();
    else if (reasons.length === 0 && quietFor >= QUIET_MS) return;
    if (Date.now() - arrived > RESTLESS_MS || Date.now() - started > LOAD_MS) {
      for (const reason of reasons) tab.endless.add(reason);
      return tab.debugger.traffic.giveUp();
    }
    await sleep(quietFor < QUIET_MS ? QUIET_MS - quietFor + 2 : POLL_MS);
  }
}
