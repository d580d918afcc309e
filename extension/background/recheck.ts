/** Checks, just before a call, that the page and the record are still those that it was made for. */
import { type Call, CallFailed } from "../internal";
import type { Perform } from "../protocol.gen";
import { isWeb, siteOf } from "../sites";
import { type Located, locate } from "./aim";
import { aimsOf, type Part } from "./scene";
import type { TaskTab } from "./tab";
import type { Task } from "./task";

/** The calls that need no check, since they do the same, or only look, on whatever page they run. */
const UNBOUND = ["scroll", "hover", "read", "goto_url", "new_tab", "switch_tab", "wait", "done"];

export class PageChanged extends CallFailed {
  constructor(how: string) {
    super(`the page has changed since this step was proposed: ${how}`, "interrupted");
  }
}

export function locateAll(tab: TaskTab, call: Call): Promise<Located[]> {
  const aims = call.name === "press_keys" ? [[null, null] as const] : aimsOf(call);
  return Promise.all(aims.map(([target, grid]) => locate(tab, target, grid)));
}

/** Lists the other frames that may show the control's record: the top one and its site's. Another site's is an ad. */
function framesAround({ scene: { parts } }: TaskTab, own: Part): Part[] {
  const isRelated = ({ parent, reading: { observation } }: Part) =>
    parent === null ||
    observation.url === "about:srcdoc" ||
    (isWeb(observation.url) && siteOf(observation.url) === siteOf(own.reading.observation.url));
  return parts.filter((part) => part !== own && isRelated(part));
}

export function checkDialog(task: Task, { call, dialog }: Perform): void {
  const open = task.scrub(task.current.debugger.dialog);
  // An older backend does not say which dialog it means.
  if (call.name !== "dialog" || !open || dialog === undefined) return;
  if (open.kind !== dialog?.kind || open.message.toWellFormed() !== dialog.message)
    throw new PageChanged("another dialog is open");
}

export async function checkUnchanged(tab: TaskTab, call: Call, asSeen: boolean): Promise<void> {
  const { parts } = tab.scene;
  if (parts.length === 0 || tab.debugger.dialog) return;
  await Promise.allSettled(parts.map(({ frameId }) => tab.ask(frameId, "notePause")));
  if (UNBOUND.includes(call.name)) return;
  const refuse = (how: string | null) => {
    if (how) throw new PageChanged(how);
  };
  refuse(await tab.ask(0, "whyMoved"));
  for (const { part, spot } of await locateAll(tab, call)) {
    refuse(await tab.ask(part.frameId, "whyChanged", spot, asSeen));
    // A frame that has gone shows no other record.
    const others = framesAround(tab, part).map(({ frameId }) =>
      tab.ask(frameId, "whyChanged", null, false).catch(() => null),
    );
    for (const how of await Promise.all(others)) refuse(how);
  }
}

/** Tells the frames that what changed while a call ran and settled is that call's own effect. */
export function noteCall(tab: TaskTab): void {
  for (const { frameId } of tab.scene.parts) tab.ask(frameId, "noteCall").catch(() => {});
}
