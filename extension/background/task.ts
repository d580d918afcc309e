/** The tabs of the running task: the one it was given, and those opened from it. */
import { CallFailed } from "../internal";
import type { Status, Tab } from "../protocol.gen";
import { isWeb, TaskTab } from "./tab";

export class TaskTabs {
  /** In the order in which they were opened. */
  private tabs: TaskTab[] = [];
  /** In the order in which they were last used. */
  private recent: TaskTab[] = [];
  private arrivals: Promise<unknown> = Promise.resolve();
  private status: Status | null = null;
  private lostBecause = "The task's tab was closed.";

  constructor(private readonly sites: string[] | null) {}

  async begin(tabId: number | null): Promise<void> {
    const [tab] =
      tabId === null
        ? await chrome.tabs.query({ active: true, lastFocusedWindow: true })
        : [await chrome.tabs.get(tabId)];
    if (tab?.id === undefined || !(isWeb(tab.url ?? "") || tab.url === "about:blank")) {
      throw new Error("Backseat cannot work on this page. Open a web page in this tab, then start again.");
    }
    await this.add(tab.id);
  }

  get current(): TaskTab {
    const tab = this.recent.at(-1);
    if (!tab) throw new Error(this.lostBecause);
    return tab;
  }

  get isEmpty(): boolean {
    return this.tabs.length === 0;
  }

  find(tabId: number | undefined): TaskTab | undefined {
    return this.tabs.find((tab) => tab.id === tabId);
  }

  async add(tabId: number): Promise<void> {
    const tab = new TaskTab(tabId, this.sites);
    this.tabs.push(tab);
    try {
      await tab.attach();
    } catch (error) {
      this.drop(tabId);
      throw error;
    }
    this.recent.push(tab);
    await tab.show(this.status);
  }

  /** Follows a tab that one of ours opened. One that closes at once, such as a download's, is let go. */
  follow(tabId: number): void {
    this.arrivals = Promise.allSettled([this.arrivals, this.add(tabId)]);
  }

  drop(tabId: number, because?: string): void {
    this.tabs = this.tabs.filter((tab) => tab.id !== tabId);
    this.recent = this.recent.filter((tab) => tab.id !== tabId);
    this.lostBecause = because ?? this.lostBecause;
  }

  async switchTo(index: number): Promise<void> {
    const tab = this.tabs[index];
    if (!tab) throw new CallFailed(`there is no tab ${index}`);
    this.recent = [...this.recent.filter((each) => each !== tab), tab];
    await chrome.tabs.update(tab.id, { active: true });
  }

  async closeCurrent(): Promise<void> {
    if (this.tabs.length === 1) throw new CallFailed("the task's last tab cannot be closed");
    const { id } = this.current;
    this.drop(id);
    await chrome.tabs.remove(id);
  }

  /** Settles the current tab, and then the next one if a tab opened or closed meanwhile. */
  async settle(): Promise<void> {
    const tab = this.current;
    await tab.settle().catch((error) => {
      if (this.find(tab.id)) throw error;
    });
    await this.arrivals;
    if (this.current !== tab) await this.current.settle();
  }

  describe(): Promise<Tab[]> {
    return Promise.all(
      this.tabs.map(async (tab) => {
        const { url = "", title = "" } = await chrome.tabs.get(tab.id);
        return { url, title, current: tab === this.current };
      }),
    );
  }

  async show(status: Status): Promise<void> {
    this.status = status;
    await Promise.all(this.tabs.map((tab) => tab.show(status)));
  }

  async release(): Promise<void> {
    const tabs = this.tabs;
    this.tabs = this.recent = [];
    this.lostBecause = "The task has ended.";
    await Promise.all(tabs.map((tab) => tab.release()));
  }
}
