/** One tab that a task may see and act in. */
import type { PageAnswer, PageApi, PageQuestion } from "../content/main";
import { CallFailed, clip, sleep } from "../internal";
import type { Dialog, Status } from "../protocol.gen";
import { type CdpEvent, cdp } from "./cdp";

const POLL_MS = 40;
const QUIET_MS = 120;
const RESTLESS_MS = 2000;
const LOAD_MS = 15_000;

type Answer<Method extends keyof PageApi> = Awaited<ReturnType<PageApi[Method]>>;

/** A dialog is open. It freezes the page, so nothing sent there returns until it is answered. */
export class DialogOpen extends CallFailed {}

export function isWeb(url: string): boolean {
  return /^https?:\/\//i.test(url);
}

/** The same rule as `site_of` in the backend's guard. */
function siteOf(url: string): string {
  return new URL(url).host.replace(/^www\./, "");
}

export class TaskTab {
  dialog: Dialog | null = null;
  /** Counts the documents loaded here. */
  documents = 0;
  /** The site of the last navigation that the fence stopped. */
  fencedOff: string | null = null;
  private status: Status | null = null;
  private mainFrame = "";
  private readonly requests = new Set<string>();
  private readonly frozen = new Set<(error: DialogOpen) => void>();

  constructor(
    readonly id: number,
    private readonly sites: string[] | null,
  ) {}

  async attach(): Promise<void> {
    await chrome.debugger.attach({ tabId: this.id }, "1.3");
    this.mainFrame = (await cdp(this.id, "Page.getFrameTree")).frameTree.frame.id;
    await cdp(this.id, "Page.enable");
    await cdp(this.id, "Network.enable");
    // The user's focus is often in the side panel, and a page that has none ignores some input.
    await cdp(this.id, "Emulation.setFocusEmulationEnabled", { enabled: true });
    if (this.sites) await cdp(this.id, "Fetch.enable", { patterns: [{ resourceType: "Document" }] });
  }

  async release(): Promise<void> {
    await Promise.allSettled([this.show(null), chrome.debugger.detach({ tabId: this.id })]);
  }

  onEvent({ method, params }: CdpEvent): void {
    if (method === "Page.javascriptDialogOpening") {
      this.dialog = { kind: params.type, message: clip(params.message, 1000) };
      for (const wake of this.frozen) wake(new DialogOpen("a dialog is open"));
    } else if (method === "Page.javascriptDialogClosed") {
      this.dialog = null;
    } else if (method === "Page.frameNavigated" && !params.frame.parentId) {
      this.documents++;
      this.requests.clear();
      void this.show(this.status);
    } else if (method === "Network.requestWillBeSent" && (params.type === "XHR" || params.type === "Fetch")) {
      this.requests.add(params.requestId);
    } else if (method === "Network.responseReceived" || method === "Network.loadingFailed") {
      // Not `loadingFinished`, which never comes for a response that the page does not read.
      this.requests.delete(params.requestId);
    } else if (method === "Fetch.requestPaused") {
      void this.fence(params.requestId, params.frameId, params.request.url);
    }
  }

  /** Stops the tab leaving its sites by any means, redirects included. Its frames may load from anywhere. */
  private async fence(requestId: string, frameId: string, url: string): Promise<void> {
    if (frameId !== this.mainFrame || !isWeb(url) || this.sites?.includes(siteOf(url))) {
      return cdp(this.id, "Fetch.continueRequest", { requestId });
    }
    this.fencedOff = siteOf(url);
    return cdp(this.id, "Fetch.failRequest", { requestId, errorReason: "Aborted" });
  }

  /** Resolves with `work`, or rejects as soon as a dialog freezes the page. */
  unlessFrozen<Result>(work: () => Promise<Result>): Promise<Result> {
    if (this.dialog) return Promise.reject(new DialogOpen("a dialog is open; answer it first"));
    return new Promise((resolve, reject) => {
      this.frozen.add(reject);
      work()
        .then(resolve, reject)
        .finally(() => this.frozen.delete(reject));
    });
  }

  /** Calls the content script, injecting it first if this document has none yet. */
  ask<Method extends keyof PageApi>(method: Method, ...args: Parameters<PageApi[Method]>): Promise<Answer<Method>> {
    return this.unlessFrozen(async (): Promise<Answer<Method>> => {
      const put = (question: PageQuestion) =>
        chrome.tabs.sendMessage<PageQuestion, PageAnswer>(this.id, question, { frameId: 0 });
      const answer = await put({ method, args }).catch(async (error: Error) => {
        // Any other failure may have come after the question was acted on, so it is not asked twice.
        if (!error.message.includes("Receiving end does not exist")) throw error;
        const target = { tabId: this.id };
        await chrome.scripting.executeScript({ target, files: ["content.js"], injectImmediately: true });
        await put({ method: "show", args: [this.status] });
        return put({ method, args });
      });
      if ("error" in answer) throw answer.callFailed ? new CallFailed(answer.error) : new Error(answer.error);
      return answer.value as Answer<Method>;
    });
  }

  /** A page that cannot show the overlay (blank, frozen, in mid-load) goes without; the panel still shows it. */
  async show(status: Status | null): Promise<void> {
    this.status = status;
    await this.ask("show", status).catch(() => {});
  }

  /** Null where there is no page to read just now. */
  fingerprint(): Promise<number | null> {
    return this.ask("fingerprint").catch(() => null);
  }

  /** Waits until the page has loaded and stopped changing. A page that never does gets a bounded wait. */
  async settle(): Promise<void> {
    const started = Date.now();
    let [loaded, changed] = [started, started];
    let last = await this.fingerprint();
    while (!this.dialog && Date.now() - changed < QUIET_MS) {
      if (Date.now() - loaded > RESTLESS_MS || Date.now() - started > LOAD_MS) break;
      await sleep(POLL_MS);
      if ((await chrome.tabs.get(this.id)).status === "loading") loaded = changed = Date.now();
      const current = await this.fingerprint();
      if (current !== last || this.requests.size > 0) changed = Date.now();
      last = current;
    }
    this.requests.clear(); // what is still open is a long poll, and must not slow every later step
  }
}
