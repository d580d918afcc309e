/** One tab that a task may see and act in. */
import type { PageAnswer, PageApi, PageQuestion } from "../content/main";
import type { Cause } from "../content/steps";
import { CallFailed, type Shown, within } from "../internal";
import type { Observation } from "../protocol.gen";
import { Debugger } from "./debugger";
import { Fence } from "./fence";
import { answerForEditors } from "./probes";
import { type Aim, EMPTY_SCENE, marksIn, type Scene } from "./scene";

const PAGE_MS = 20_000;
const FRAME_MS = 4000;

type Answer<Method extends keyof PageApi> = Awaited<ReturnType<PageApi[Method]>>;
export type Showing = Omit<Shown, "marks" | "framed">;

/**
 * Releases the tabs that no task knows of. A worker that is stopped as a task begins or ends leaves its overlay and its
 * debugger on one, which could never navigate again. A debugger that is not ours cannot be detached, and is left.
 */
export async function releaseStrays(isInTask: (tabId: number) => boolean): Promise<void> {
  const fence = new Fence({ sites: null, blocked: [] });
  const strays = (await chrome.debugger.getTargets()).flatMap(({ attached, tabId }) =>
    attached && tabId !== undefined && !isInTask(tabId) ? new TaskTab(tabId, fence) : [],
  );
  for (const tab of strays) tab.debugger.attached = true;
  await Promise.all(strays.map((tab) => tab.release()));
}

export class TaskTab {
  readonly debugger: Debugger;
  /** The last observation, frame by frame. */
  scene: Scene = EMPTY_SCENE;
  /** The newest reading of the page, by a look or as it began to leave. */
  lastSeen: Observation | null = null;
  /** Counts the documents loaded here. */
  documents = 0;
  /** Whether another document is on its way. */
  navigating = false;
  /** The reasons to wait that have outlasted a whole wait in this document. */
  readonly endless = new Set<string>();
  /** Why no more input may be sent until the page has been looked at again. */
  halted: string | null = null;
  /** The presses that the agent has sent and the page has not reported yet: a key, or null for the mouse. */
  expected: (string | null)[] = [];
  /** Where the agent has hovered since its last other call, and whether the user has had the mouse since. */
  hovered: Aim[] = [];
  pointerLeft = false;
  /** Whether a page opened this tab, and so may still be about to give it an address or a content. */
  isPopup = false;
  private showing: Showing | null = null;

  constructor(
    readonly id: number,
    readonly fence: Fence,
  ) {
    this.debugger = new Debugger(id, fence);
  }

  async release(): Promise<void> {
    this.halted = "the task has ended";
    await Promise.allSettled([this.show(null), this.debugger.detach()]);
  }

  committed(frameId: number): void {
    if (frameId === 0) {
      this.documents++;
      this.navigating = false;
      this.endless.clear();
      this.hovered = [];
      this.debugger.traffic.clear();
    }
    this.debugger.traffic.touch();
    this.debugger.told.clear();
    if (this.showing) void this.showIn(frameId);
  }

  /** Calls a frame's content script, injecting it first if that document has none yet. */
  ask<Method extends keyof PageApi>(
    frameId: number,
    method: Method,
    ...args: Parameters<PageApi[Method]>
  ): Promise<Answer<Method>> {
    const put = (question: PageQuestion) =>
      chrome.tabs.sendMessage<PageQuestion, PageAnswer>(this.id, question, { frameId });
    const exchange = async (): Promise<Answer<Method>> => {
      const answer = await put({ method, args }).catch(async (error: Error) => {
        // Any other failure may have come after the question was acted on, so it is not asked twice.
        if (!error.message.includes("Receiving end does not exist") || !this.showing) throw error;
        if (await this.isWithinBlocked(frameId)) throw new CallFailed("that is on a blocked site");
        const target = { tabId: this.id, frameIds: [frameId] };
        const injection = { target, injectImmediately: true };
        await Promise.all([
          chrome.scripting.executeScript({ ...injection, files: ["content.js"] }),
          chrome.scripting.executeScript({ ...injection, func: answerForEditors, world: "MAIN" }).catch(() => {}),
        ]);
        const shown = await put({ method: "show", args: [this.shownIn(frameId)] });
        return method === "show" ? shown : put({ method, args }); // what was to be shown may be out of date by now
      });
      if ("error" in answer) throw answer.callFailed ? new CallFailed(answer.error) : new Error(answer.error);
      return answer.value as Answer<Method>;
    };
    const silence = "The page is not responding. If it shows a dialog, answer that and start again.";
    return this.debugger.unlessFrozen(() => within(frameId === 0 ? PAGE_MS : FRAME_MS, exchange(), silence));
  }

  /** Shows the task's state in the frames. A blank, frozen or loading page goes without; the panel still shows it. */
  async show(showing: Showing | null): Promise<void> {
    this.showing = showing;
    this.pointerLeft ||= showing?.phase === "proposing";
    const frames = await chrome.webNavigation.getAllFrames({ tabId: this.id }).catch(() => null);
    const seen = new Set([0, ...this.scene.parts.map(({ frameId }) => frameId)]);
    const shown = (frames ?? []).map(({ frameId }) => [frameId, this.showIn(frameId, !seen.has(frameId))] as const);
    await Promise.all(shown.filter(([frameId]) => seen.has(frameId)).map(([, done]) => done));
  }

  /** Has the frames send what the user has done in them and they still hold. */
  async flush(cause: Cause = "gesture"): Promise<void> {
    const frames = new Set([0, ...this.scene.parts.map(({ frameId }) => frameId)]);
    await Promise.allSettled([...frames].map((frameId) => this.ask(frameId, "flush", cause)));
  }

  /** Returns a value that changes whenever the text of the page, or of a frame that was seen in it, does. */
  async fingerprint(): Promise<string> {
    const prints = this.scene.parts.map(({ frameId }) => this.ask(frameId, "fingerprint").catch(() => null));
    return (await Promise.all(prints)).join();
  }

  private async showIn(frameId: number, onlyIfInjected = false): Promise<void> {
    const isBlocked = await this.isWithinBlocked(frameId).catch(() => false);
    const shown = isBlocked ? null : this.shownIn(frameId);
    const told = onlyIfInjected
      ? chrome.tabs.sendMessage(this.id, { method: "show", args: [shown] }, { frameId })
      : this.ask(frameId, "show", shown);
    await within(FRAME_MS, told, "slow").catch(() => {});
  }

  private shownIn(frameId: number): Shown | null {
    if (!this.showing) return null;
    const calls = this.showing.proposal?.calls ?? [];
    const isFramed = (target: string) =>
      calls.some((call) => "target" in call && call.target === target) &&
      this.scene.names.some((each) => each.name === target && each.frameId !== 0);
    const framed = frameId === 0 ? (this.lastSeen?.elements ?? []).filter(({ name }) => isFramed(name)) : [];
    return { ...this.showing, marks: marksIn(this.scene, frameId, calls), framed: framed.map(({ box }) => box) };
  }

  private async isWithinBlocked(frameId: number): Promise<boolean> {
    if (this.fence.limits.blocked.length === 0 || frameId < 0) return false;
    const frame = await chrome.webNavigation.getFrame({ tabId: this.id, frameId });
    return !!frame && (this.fence.isBlocked(frame.url) || this.isWithinBlocked(frame.parentFrameId));
  }
}
