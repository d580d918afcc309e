/** Records what the user does in the browser rather than in the page: addresses, Back, reloads, tabs and dialogs. */
import { secretsInAddresses } from "../addresses";
import { asksForSecret } from "../content/secret-words";
import { type Call, control, sleep, type UserInput, within } from "../internal";
import { MAX_TEXT, type Observation, type SiteSwitches } from "../protocol.gen";
import { covers, isWeb, siteOf } from "../sites";
import { cdp } from "./cdp";
import { outline } from "./observe";
import type { TaskTab } from "./tab";
import type { Task } from "./task";

/** How long a page is given to send the steps that it still holds. */
const FLUSH_MS = 1500;
/** How soon after a step in the page an event must come to count as its effect. */
const EFFECT_MS = 1500;
/** How long a tab that a page opens may be in front before it is known as the task's. */
const ADOPTION_MS = 700;
const BY_ADDRESS = ["typed", "auto_bookmark", "generated", "keyword", "keyword_generated"];

type Host = {
  /** Returns the task, but only while what happens in its tabs is the user's doing and is watched. */
  recording(): Task | null;
  isDriving(): boolean;
  switches(): SiteSwitches[];
  send(input: UserInput): void;
};
type Arrival = { url: string; transitionType: string; transitionQualifiers: string[] };
type Step = { call: Call; before: Observation; secret?: boolean };
type Trail = {
  /** The navigation under way, with its address before any redirect. */
  begun?: { url: string; at: number; isUsers: boolean };
  /** Where the page's own script last sent it. */
  steeredTo?: string;
  stepAt?: number;
  dialog?: { page: Promise<Observation>; openedAt: number };
  /** The answer to "Leave this page?". It comes before the address that caused it is known, and is replayed after. */
  leave?: Step;
};

export class Browsing {
  private readonly trails = new WeakMap<TaskTab, Trail>();
  /** The calls that are still being worked out, oldest first. */
  private pending: { since: number; sent: Promise<void> }[] = [];
  private said = { sentence: "", at: 0 };

  constructor(private readonly host: Host) {}

  /** Waits for the calls that were made before that time. */
  async recordedUpTo(time: number): Promise<void> {
    await this.pending.findLast(({ since }) => since < time)?.sent;
  }

  /** Records what must precede a step in this tab, such as the switch to it after a middle click. */
  async beforeStepIn(tab: TaskTab, time: number): Promise<void> {
    this.trailOf(tab).stepAt = Date.now();
    const task = this.host.recording();
    if (task && time > task.grewAt && time > (this.pending.at(-1)?.since ?? 0)) this.switchTo(task, tab, time - 1);
    await this.recordedUpTo(time);
  }

  miss(sentence: string): void {
    if (this.host.recording()) this.host.send(control("missed", sentence));
  }

  /** Notes a sentence, and says whether it was just said. The page and the debugger may notice the same thing. */
  hasJustSaid(sentence: string): boolean {
    const { said } = this;
    this.said = { sentence, at: Date.now() };
    return said.sentence === sentence && Date.now() - said.at < EFFECT_MS;
  }

  steered(tab: TaskTab, url: string): void {
    this.trailOf(tab).steeredTo = url;
  }

  began(tab: TaskTab, url: string): void {
    this.trailOf(tab).begun = { url, at: Date.now(), isUsers: !!this.host.recording() };
  }

  arrived(tab: TaskTab, { url, transitionType, transitionQualifiers }: Arrival, isNewDocument: boolean): void {
    const [task, trail, before] = [this.host.recording(), this.trailOf(tab), tab.lastSeen];
    const { begun, leave } = isNewDocument ? trail : ({} as Trail);
    if (isNewDocument) trail.begun = trail.leave = undefined;
    const isTraversal = transitionQualifiers.includes("forward_back");
    const isReload = isNewDocument && transitionType === "reload";
    const isAddress = BY_ADDRESS.includes(transitionType) || transitionQualifiers.includes("from_address_bar");
    const isPages = transitionQualifiers.includes("client_redirect") && !isTraversal;
    if (!task || !before || begun?.isUsers === false || isPages || !(isTraversal || isReload || isAddress)) {
      if (isNewDocument) trail.steeredTo = undefined;
      return;
    }
    const asked = begun?.url ?? url;
    const history = isTraversal && cdp(tab.debugger.session, "Page.getNavigationHistory").catch(() => null);
    const at = begun?.at ?? Date.now();
    this.switchTo(task, tab, at);
    this.enqueue(task, Date.now(), async () => {
      await within(FLUSH_MS, tab.flush(), "slow").catch(() => {});
      const isSteered = trail.steeredTo === asked;
      trail.steeredTo = undefined;
      if (isSteered) return [];
      const { entries = [], currentIndex = 0 } = (await history) || {};
      const left = entries[currentIndex + 1]?.url ?? "";
      const isBack = before.obstacle === "blocked" ? tab.fence.isBlocked(left) : task.scrub(left) === before.url;
      const step = isBack ? { call: { name: "go_back" as const } } : this.opening(task, asked, url);
      return step ? [{ ...step, before: { ...before, ...task.writesBefore(at) } }, ...(leave ? [leave] : [])] : [];
    });
  }

  dialogOpened(task: Task, tab: TaskTab): void {
    const page = outline(task, tab, { dialog: task.scrub(tab.debugger.dialog) }).then(({ observation }) => observation);
    page.catch(() => {}); // the tab has closed
    this.trailOf(tab).dialog = { page, openedAt: Date.now() };
  }

  dialogClosed(tab: TaskTab, { result: accept, userInput }: { result: boolean; userInput: string }): void {
    const [task, trail, now] = [this.host.recording(), this.trailOf(tab), Date.now()];
    const { dialog } = trail;
    if (!task || !dialog) return;
    const writes = task.writesBefore(now);
    this.enqueue(task, now, async () => {
      const before = { ...(await dialog.page), ...writes };
      if (!before.dialog) return []; // on a blocked site
      const { kind, message } = before.dialog;
      const typed = kind === "prompt" && accept ? userInput.slice(0, MAX_TEXT) : null;
      if (typed && asksForSecret(message)) task.noteSecrets([typed]);
      const secret = !!typed && (asksForSecret(message) || task.scrub(typed) !== typed);
      const step = {
        call: { name: "dialog" as const, accept: accept || kind === "alert", text: secret ? "" : typed },
        before,
        secret,
      };
      if (kind === "beforeunload" && dialog.openedAt - (trail.stepAt ?? 0) > EFFECT_MS) {
        trail.leave = accept ? step : undefined;
        return [];
      }
      // The gesture that opened the dialog may have been waiting to see whether the page reacts.
      await within(FLUSH_MS, tab.flush("reacted"), "slow").catch(() => {});
      return [step];
    });
  }

  async activated(tabId: number): Promise<void> {
    const task = this.host.recording();
    const tab = task?.find(tabId);
    if (task && tab) {
      const [time, wasKnown] = [Date.now(), task.hasUsed(tab)];
      await task.arrivals;
      if (wasKnown) this.switchTo(task, tab, time);
      return;
    }
    if (!task || !this.host.isDriving()) return;
    await sleep(ADOPTION_MS);
    const { active = false, url = "" } = await chrome.tabs.get(tabId).catch(() => ({}) as chrome.tabs.Tab);
    if (active && !task.find(tabId) && !url.startsWith(location.origin) && this.host.isDriving())
      this.miss("What you do in that tab is not recorded, because the task did not open it.");
  }

  /** Records a closed tab as a switch. A page may close itself, and a replayed `close_tab` would close another. */
  closed(tab: TaskTab): void {
    const [task, before] = [this.host.recording(), tab.lastSeen];
    if (!task || task.isEmpty || !before || !this.host.isDriving()) return;
    const call = { name: "switch_tab" as const, tab_index: task.makeCurrent(task.current) };
    this.enqueue(task, Date.now(), async () => [{ call, before: { ...before, ...task.writesBefore(Date.now()) } }]);
  }

  private switchTo(task: Task, tab: TaskTab, time: number): void {
    if (!task.hasUsed(tab) || task.current === tab) return;
    const left = task.current;
    const tabs = task.describeAll();
    const call = { name: "switch_tab" as const, tab_index: task.makeCurrent(tab) };
    this.enqueue(task, time, async () => {
      await within(FLUSH_MS, left.flush(), "slow").catch(() => {});
      const page = left.lastSeen ?? (await outline(task, left)).observation;
      const listed = (await tabs).map((each) => ({ ...each, current: each.url === page.url }));
      return [{ call, before: { ...page, ...task.writesBefore(time), tabs: listed } }];
    });
  }

  /** The call that opens an address, or null if that may not be recorded. */
  private opening(task: Task, asked: string, landed: string): Omit<Step, "before"> | null {
    const isWithheld = (url: string) =>
      task.fence.isBlocked(url) ||
      this.host.switches().some(({ site, store }) => !store && covers(site, siteOf(url) ?? ""));
    if (!isWeb(asked) || asked.length > MAX_TEXT || [asked, landed].some(isWithheld)) {
      this.miss("That address was not recorded, because it is the browser's own or its site is switched off.");
      return null;
    }
    task.noteSecrets(secretsInAddresses(asked));
    const address = Object.assign(new URL(asked), { username: "", password: "" }).href;
    const url = task.scrub(address);
    return { call: { name: "goto_url", url }, secret: url !== address };
  }

  private enqueue(task: Task, since: number, work: () => Promise<Step[]>): void {
    const steps = work().catch(() => {
      this.miss("A step in the browser was not recorded, because its tab has gone.");
      return [];
    });
    const sent: Promise<void> = Promise.all([steps, this.pending.at(-1)?.sent]).then(([made]) => {
      this.pending = this.pending.filter((each) => each.sent !== sent);
      for (const { call, before, secret = false } of made) {
        const isHidden = task.fence.isBlocked(before.url) && before.obstacle !== "blocked"; // blocked since it was read
        if (!isHidden) this.host.send({ type: "acted", call, before: task.scrub(before), secret });
      }
    });
    this.pending.push({ since, sent });
  }

  private trailOf(tab: TaskTab): Trail {
    const trail = this.trails.get(tab) ?? {};
    this.trails.set(tab, trail);
    return trail;
  }
}
