/** Performs one call, and says in a line what really happened. */
import { type Call, CallFailed, clip } from "../internal";
import type { Performed, PressKeys, Scroll, Write } from "../protocol.gen";
import { cdp } from "./cdp";
import * as input from "./input";
import { DialogOpen, isWeb, type TaskTab } from "./tab";
import type { TaskTabs } from "./task";

type Result = Pick<Performed, "feedback" | "result">;

/** What was done, and optionally how to read its effect off the page once that has settled. */
type Deed = { did: string; effect?: () => Promise<string | null> };

async function write(tab: TaskTab, { target, message }: Write): Promise<Deed> {
  await tab.ask("checkWritable", target);
  if (target !== null) await input.click(tab, (await tab.ask("aim", target, null)).point, "left", 1);
  if (await tab.ask("prepareToType", message)) await input.type(tab, message);
  return { did: "typed", effect: () => tab.ask("writtenValue") };
}

async function pressKeys(tab: TaskTab, { keys, is_hotkey, presses }: PressKeys): Promise<Deed> {
  const chords = is_hotkey ? [keys] : keys.map((key) => key.split(/(?<=.)\+/));
  for (let press = 0; press < presses; press++) {
    for (const chord of chords) await input.pressTogether(tab, chord);
  }
  return { did: `pressed ${keys.join(is_hotkey ? "+" : ", ")}` };
}

async function scroll(tab: TaskTab, { direction, amount, target, point_2d }: Scroll): Promise<Deed> {
  const { point } = await tab.ask("aim", target, point_2d);
  const size = await tab.ask("viewportSize");
  const before = await tab.ask("scrollState");
  const [across, down] = { up: [0, -1], down: [0, 1], left: [-1, 0], right: [1, 0] }[direction] as [number, number];
  await input.wheel(tab, point, across * amount * size.x, down * amount * size.y);
  return {
    did: `scrolled ${direction}`,
    effect: async () => ((await tab.ask("scrollState")) === before ? "nothing moved" : "the view moved"),
  };
}

async function act(tabs: TaskTabs, call: Call): Promise<Deed> {
  const tab = tabs.current;
  switch (call.name) {
    case "click": {
      const { point, what } = await tab.ask("aim", call.target, call.point_2d);
      await input.click(tab, point, call.button, call.clicks);
      return { did: `clicked ${what}`, effect: () => tab.ask("checkState") };
    }
    case "hover": {
      const { point, what } = await tab.ask("aim", call.target, call.point_2d);
      await input.moveTo(tab, point);
      return { did: `hovered over ${what}` };
    }
    case "drag": {
      const { point, what } = await tab.ask("aim", null, call.start_point_2d);
      await input.drag(tab, point, await tab.ask("fromGrid", call.end_point_2d), call.steps);
      return { did: `dragged ${what}` };
    }
    case "write":
      return write(tab, call);
    case "select":
      return { did: await tab.ask("choose", call.target, call.option) };
    case "press_keys":
      return pressKeys(tab, call);
    case "scroll":
      return scroll(tab, call);
    case "goto_url": {
      if (!isWeb(call.url)) throw new CallFailed("only http and https addresses can be opened");
      const { errorText } = await tab.unlessFrozen(() => cdp(tab.id, "Page.navigate", { url: call.url }));
      if (errorText && !tab.fencedOff) throw new CallFailed(`the page did not load (${errorText})`);
      return { did: "opened the address" };
    }
    case "go_back": {
      const { currentIndex, entries } = await cdp(tab.id, "Page.getNavigationHistory");
      const entry = entries[currentIndex - 1];
      if (!entry || !isWeb(entry.url)) throw new CallFailed("there is no page to go back to");
      await tab.unlessFrozen(() => cdp(tab.id, "Page.navigateToHistoryEntry", { entryId: entry.id }));
      return { did: "went back" };
    }
    case "new_tab": {
      const { id } = await chrome.tabs.create({ url: "about:blank" });
      if (id === undefined) throw new CallFailed("the browser opened no tab");
      await tabs.add(id);
      return { did: "opened a tab" };
    }
    case "switch_tab":
      await tabs.switchTo(call.tab_index);
      return { did: `switched to tab ${call.tab_index}` };
    case "close_tab":
      await tabs.closeCurrent();
      return { did: "closed the tab" };
    case "dialog":
      if (!tab.dialog) throw new CallFailed("no dialog is open");
      tab.dialog = null;
      await cdp(tab.id, "Page.handleJavaScriptDialog", {
        accept: call.accept,
        promptText: call.text ?? undefined,
      });
      return { did: call.accept ? "accepted the dialog" : "dismissed the dialog" };
    case "wait":
    case "done":
      throw new Error(`${call.name} is the backend's to perform.`);
  }
}

export async function perform(tabs: TaskTabs, call: Call): Promise<Result> {
  const tab = tabs.current;
  const origin = new URL((await chrome.tabs.get(tab.id)).url || "about:blank").origin;
  const before = { documents: tab.documents, dialog: tab.dialog, page: await tab.fingerprint() };
  tab.fencedOff = null;
  let deed: Deed = { did: `${call.name} was sent` };
  try {
    deed = await act(tabs, call);
  } catch (error) {
    if (!(error instanceof DialogOpen && !before.dialog)) {
      if (!(error instanceof CallFailed)) throw error;
      return { feedback: `failed: ${error.message}`, result: "failed" };
    }
  }
  await tabs.settle();

  const now = tabs.current;
  if (tab.fencedOff) return { feedback: `refused: that leads to another site, ${tab.fencedOff}`, result: "failed" };
  if (now.dialog) {
    return {
      feedback: `${deed.did}; ${now.dialog.kind} dialog: "${clip(now.dialog.message, 200)}"`,
      result: "moved",
    };
  }
  if (now !== tab || tab.documents !== before.documents) {
    const { url = "" } = await chrome.tabs.get(now.id);
    const where = now === tab ? "at" : "in another tab, at";
    const address = url.replace(/[?#].*/, "").replace(`${origin}/`, "/");
    return { feedback: `${deed.did}; now ${where} ${clip(address, 200)}`, result: "moved" };
  }
  const effect = await deed.effect?.().catch(() => null);
  const changed = (await tab.fingerprint()) !== before.page;
  const effects = [effect, changed ? "page changed" : effect ? null : "page unchanged"];
  return { feedback: [deed.did, ...effects].filter(Boolean).join("; "), result: "ok" };
}
