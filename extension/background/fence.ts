/** Keeps the agent's tabs from being taken to a site that it may not use, by a link, a script or a redirect. */
import { literally } from "../secrets";
import { covers, siteOf } from "../sites";

export type Limits = {
  /** The only sites of this task, or null if any may be used. */
  sites: string[] | null;
  blocked: string[];
};

async function setRules(addRules: chrome.declarativeNetRequest.Rule[]): Promise<void> {
  const removeRuleIds = (await chrome.declarativeNetRequest.getSessionRules()).map(({ id }) => id);
  await chrome.declarativeNetRequest.updateSessionRules({ removeRuleIds, addRules });
}

/** Removes the network rules, including any left by a service worker that was stopped in the middle of a call. */
export function clearRules(): Promise<void> {
  return setRules([]);
}

export class Fence {
  /** Whether the fence is enforced. It is down while the user drives: they may go anywhere. */
  up = true;
  /** The sites of the running call, if the user was not asked about it. They are narrower than the task's. */
  callSites: string[] | null = null;
  /** Why the last navigation was stopped. */
  stopped: { reason: string; isBlocked: boolean } | null = null;

  constructor(readonly limits: Limits) {}

  isBlocked(url: string): boolean {
    const site = siteOf(url);
    return site !== null && this.limits.blocked.some((rule) => covers(rule, site));
  }

  /** Says whether a tab's going there must be stopped, and if so notes why. */
  stops(url: string): boolean {
    const site = siteOf(url);
    const sites = this.callSites ?? this.limits.sites;
    if (!this.up || site === null || !(this.isBlocked(url) || (sites && !sites.includes(site)))) return false;
    const isBlocked = this.isBlocked(url);
    this.stopped = { reason: `that leads to ${isBlocked ? "a blocked" : "another"} site, ${site}`, isBlocked };
    return true;
  }

  /**
   * Runs `work` while Chrome's own rules fence the tabs that the page opens, since a new tab makes its first request
   * before the debugger can attach to it. `fenced` are the tabs that the debugger watches, or that are not ours.
   */
  async aroundNewTabs<Result>(from: string[], fenced: number[], work: () => Promise<Result>): Promise<Result> {
    const sites = this.callSites ?? this.limits.sites;
    const initiatorDomains = from.filter(siteOf).map((url) => new URL(url).hostname);
    if ((!sites && this.limits.blocked.length === 0) || initiatorDomains.length === 0) return work();
    const address = (pattern: string) => `^https?://${pattern}/`;
    const rules = [
      ...(sites ? [{ type: "block", regexFilter: "^http", priority: 1 } as const] : []),
      ...(sites ?? []).map(
        (site) => ({ type: "allow", regexFilter: address(`(www\\.)?${literally(site)}`), priority: 2 }) as const,
      ),
      ...this.limits.blocked.map((site) => ({ type: "block", urlFilter: `||${site}^`, priority: 3 }) as const),
    ];
    await setRules(
      rules.map(({ type, priority, ...filter }, index) => ({
        id: index + 1,
        priority,
        action: { type },
        condition: {
          ...filter,
          resourceTypes: ["main_frame"],
          initiatorDomains,
          excludedTabIds: [chrome.tabs.TAB_ID_NONE, ...fenced],
        },
      })),
    );
    try {
      return await work();
    } finally {
      await clearRules();
    }
  }
}
