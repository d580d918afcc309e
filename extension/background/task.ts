/** The running task: the tab that it was given, those opened from there, and the secrets seen in them. */
import { CallFailed, clip } from "../internal";
import type { Attach, Attached, Observation, Tab } from "../protocol.gen";
import { scrub, secretPattern } from "../secrets";
import { isWeb, siteOf } from "../sites";
import { DialogOpen } from "./debugger";
import { Fence, type Limits } from "./fence";
import type { Scene } from "./scene";
import { settle } from "./settle";
import { type Showing, TaskTab } from "./tab";

export const CLOSED = "The task's tab was closed.";
const STARTING: Showing = {
  phase: "thinking",
  proposal: null,
  note: "",
  asking: false,
  teaching: false,
  offer: null,
  connected: true,
};

async function tabWith(id: number | null): Promise<chrome.tabs.Tab | undefined> {
  return id === null ? (await chrome.tabs.query({ active: true, lastFocusedWindow: true }))[0] : chrome.tabs.get(id);
}

/** On macOS, Chrome goes on running with no window. */
async function openInBackground(): Promise<chrome.tabs.Tab | undefined> {
  const url = "about:blank";
  const tab = await chrome.tabs
    .create({ url, active: false })
    .catch(async () => (await chrome.windows.create({ url, focused: false }))?.tabs?.[0]);
  return tab && { ...tab, url };
}

/** What a task needs to go on after Chrome has stopped the service worker. */
export type Saved = { limits: Limits; tabs: { id: number; scene: Scene }[]; recent: number[]; secrets: string[] };

export class Task {
  readonly fence: Fence;
  readonly secrets = new Set<string>();
  secretPattern = secretPattern([]);
  /** Words that make an element worth listing. */
  wanted: string[] = [];
  /** The tab that the model last saw. Its calls are meant for no other. */
  observed: TaskTab | undefined;
  /** When a tab last joined the task, and so became the current one. */
  grewAt = 0;
  /** The tabs, in the order in which they were opened. */
  private tabs: TaskTab[] = [];
  /** The tabs, in the order in which they were last used. */
  private recent: TaskTab[] = [];
  /** Settles once the debugger is attached to the tabs that pages have opened so far. */
  arrivals: Promise<unknown> = Promise.resolve();
  private readonly unvetted = new Set<number>();
  private showing = STARTING;
  private lostBecause = CLOSED;
  private dismissed = false;

  constructor(limits: Limits) {
    this.fence = new Fence(limits);
  }

  static restore({ limits, tabs, recent, secrets }: Saved): Task {
    const task = new Task(limits);
    task.noteSecrets(secrets);
    task.tabs = tabs.map(({ id, scene }) => Object.assign(new TaskTab(id, task.fence), { scene }));
    task.recent = recent.flatMap((id) => task.find(id) ?? []);
    task.observed = task.recent.at(-1);
    task.arrivals = Promise.allSettled(task.tabs.map((tab) => tab.debugger.attach()));
    return task;
  }

  get saved(): Saved {
    const tabs = this.tabs.map(({ id, scene }) => ({ id, scene }));
    return { limits: this.fence.limits, tabs, recent: this.recent.map(({ id }) => id), secrets: [...this.secrets] };
  }

  async begin({ tab_id, url, new_tab }: Attach): Promise<Pick<Attached, "url" | "load_error" | "blocked">> {
    const first = await (new_tab ? openInBackground() : tabWith(tab_id));
    if (first?.id === undefined || !(isWeb(first.url ?? "") || first.url === "about:blank")) {
      throw new Error(
        "Backseat cannot work on this page, which is the browser's own. Open a web page in this tab, then start again.",
      );
    }
    const tab = await this.add(first.id);
    if (!url) return { url: (await this.describe(tab)).url, load_error: null, blocked: false };
    // The address may redirect, and the user means the site where it lands.
    const { limits } = this.fence;
    const sites = limits.sites;
    limits.sites = null;
    const load_error = await this.open(tab, url);
    await this.settle();
    const landed = (await this.describe(this.current)).url;
    const site = siteOf(landed);
    limits.sites = sites && (site === null ? [...sites] : [...sites, site]);
    const { stopped } = this.fence;
    return { url: landed, load_error: stopped?.reason ?? load_error, blocked: stopped?.isBlocked ?? false };
  }

  /** Opens an address in the tab. Returns null if it loaded, and otherwise why not. */
  async open(tab: TaskTab, url: string): Promise<string | null> {
    tab.debugger.traffic.touch();
    if (!tab.debugger.attached)
      return this.fence.stops(url) ? "stopped" : chrome.tabs.update(tab.id, { url }).then(() => null);
    const navigation = tab.debugger.send("Page.navigate", { url });
    const { errorText, isDownload } = await navigation.catch((error) => {
      if (error instanceof DialogOpen && tab.debugger.dialog?.kind === "beforeunload") throw error;
      return { errorText: undefined, isDownload: false }; // the debugger is detached from some pages, such as a PDF
    });
    return isDownload ? null : errorText || null;
  }

  get current(): TaskTab {
    const tab = this.recent.at(-1);
    if (!tab) throw new Error(this.lostBecause);
    return tab;
  }

  get currentId(): number | undefined {
    return this.recent.at(-1)?.id;
  }

  get isEmpty(): boolean {
    return this.tabs.length === 0;
  }

  find(tabId: number | undefined): TaskTab | undefined {
    return this.tabs.find((tab) => tab.id === tabId);
  }

  /** When its tabs last sent a request that writes, and one that was rejected, as of that time. */
  writesBefore(time: number): Pick<Observation, "sent_at" | "rejected_at"> {
    const writes = this.tabs.flatMap((tab) => [...tab.debugger.traffic.writes.values()]).filter(({ at }) => at <= time);
    const newest = (some: typeof writes) => Math.max(0, ...some.map(({ at }) => at));
    return { sent_at: newest(writes), rejected_at: newest(writes.filter(({ rejected }) => rejected)) };
  }

  noteSecrets(values: string[]): void {
    if (values.every((value) => this.secrets.has(value))) return;
    for (const value of values) this.secrets.add(value);
    this.secretPattern = secretPattern(this.secrets);
  }

  scrub<Value>(value: Value): Value {
    return scrub(value, this.secretPattern);
  }

  async add(tabId: number, isPopup = false): Promise<TaskTab> {
    const tab = Object.assign(new TaskTab(tabId, this.fence), { isPopup });
    this.tabs.push(tab);
    try {
      await tab.debugger.attach();
    } catch (error) {
      this.drop(tabId);
      throw error;
    }
    if (this.find(tabId)) this.recent.push(tab);
    this.grewAt = Date.now();
    await tab.show(this.find(tabId) ? this.showing : null);
    return tab;
  }

  /** Follows a tab that one of ours opened. One that closes at once, such as a download's, is let go. */
  follow(tabId: number): void {
    if (this.fence.up) this.unvetted.add(tabId);
    this.arrivals = Promise.allSettled([this.arrivals, this.add(tabId, true)]);
  }

  /** Closes a tab that the page has just opened for a site beyond the fence. */
  private async vet({ id }: TaskTab): Promise<void> {
    const { url = "" } = await chrome.tabs.get(id);
    if (!this.unvetted.delete(id) || this.tabs.length <= 1) return;
    if (this.fence.stops(url) || (this.fence.stopped && !isWeb(url))) {
      this.drop(id);
      await chrome.tabs.remove(id);
    }
  }

  drop(tabId: number, because = CLOSED): void {
    if (!this.find(tabId)) return;
    this.tabs = this.tabs.filter((tab) => tab.id !== tabId);
    this.recent = this.recent.filter((tab) => tab.id !== tabId);
    this.lostBecause = because;
  }

  /** Ends the input of the running turn. */
  halt(because: string): void {
    for (const tab of this.tabs) tab.halted = because;
  }

  /** Notes that the user has dismissed Chrome's debugging bar. It does not come back until they resume. */
  dismiss(): void {
    this.dismissed = true;
    this.halt("the user dismissed Chrome's debugging bar");
  }

  async reattach(tab: TaskTab): Promise<void> {
    await this.arrivals;
    if (!this.dismissed) await tab.debugger.attach();
  }

  /** Whether the current tab is in front. If the user works in one of their own, the agent must not take the front. */
  async isWatched(): Promise<boolean> {
    return (await chrome.tabs.get(this.current.id)).active;
  }

  async switchTo(index: number): Promise<void> {
    const tab = this.tabs[index];
    if (!tab) throw new CallFailed(`there is no tab ${index}`);
    if (await this.isWatched()) await chrome.tabs.update(tab.id, { active: true });
    this.makeCurrent(tab);
  }

  /** Makes the tab the current one, and returns its index. */
  makeCurrent(tab: TaskTab): number {
    this.recent = [...this.recent.filter((each) => each !== tab), tab];
    return this.tabs.indexOf(tab);
  }

  /** Whether the tab has been the current one. False for a tab that is still being attached to. */
  hasUsed(tab: TaskTab): boolean {
    return this.recent.includes(tab);
  }

  async closeCurrent(): Promise<void> {
    if (this.tabs.length === 1) throw new CallFailed("the task's last tab cannot be closed");
    const tab = this.current;
    await tab.debugger.unlessFrozen(() => chrome.tabs.remove(tab.id));
    this.drop(tab.id);
  }

  /** Settles the current tab, and then the next one if a tab opened or closed meanwhile. */
  async settle(): Promise<void> {
    await this.arrivals;
    for (let tab: TaskTab | null = null; tab !== this.current; ) {
      const settling: TaskTab = this.current;
      await settle(settling, () => !this.find(settling.id))
        .then(() => this.vet(settling))
        .catch(() => this.drop(settling.id));
      await this.arrivals;
      tab = settling;
    }
  }

  /** Returns a tab's address and title. Of a page that is blocked, or the browser's own, it tells only which it is. */
  async describe(tab: TaskTab): Promise<Pick<Tab, "url" | "title">> {
    const { url = "", title = "" } = await chrome.tabs.get(tab.id);
    if (this.fence.isBlocked(url)) return { url: `${new URL(url).origin}/`, title: "" };
    if (!isWeb(url)) return { url: /^[\w-]+:(\/\/[\w.-]*|blank)?/.exec(url)?.[0] ?? "", title: "" };
    return this.scrub({ url, title: clip(title, 300) });
  }

  async describeAll(): Promise<Tab[]> {
    const described = this.tabs.map(async (tab) => ({ ...(await this.describe(tab)), current: tab === this.current }));
    return (await Promise.allSettled(described)).flatMap((each) => (each.status === "fulfilled" ? each.value : []));
  }

  async show(showing: Showing): Promise<void> {
    if (this.showing.phase === "paused" && showing.phase !== "paused") this.dismissed = false;
    this.showing = showing;
    this.fence.up = showing.phase === "thinking" || showing.phase === "acting";
    if (!this.fence.up) this.fence.callSites = null;
    await Promise.all(this.tabs.map((tab) => tab.show(showing)));
  }

  /** Shows the task's state in a tab that was frozen, or blocked, when the others were told. */
  showAgain(tab: TaskTab): Promise<void> {
    return tab.show(this.showing);
  }

  async release(): Promise<void> {
    const tabs = this.tabs;
    this.tabs = this.recent = [];
    this.lostBecause = "The task has ended.";
    await Promise.all(tabs.map((tab) => tab.release()));
  }
}
