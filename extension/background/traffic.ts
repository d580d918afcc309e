/** The requests that a page is waiting for, and those by which it has written. */
import type { CdpEvent } from "./cdp";

/** An address that is asked for this often between two calls, each time after the last answer, is being polled. */
const POLLED = 3;
const WRITES_KEPT = 50;

/** Roughly the registered domain. What a page sends elsewhere is mostly analytics. */
function domainOf(url: string): string {
  return URL.canParse(url) ? new URL(url).hostname.split(".").slice(-2).join(".") : "";
}

export class Traffic {
  lastActivity = 0;
  /** The requests that wrote, by request id, oldest first. */
  readonly writes = new Map<string, { at: number; rejected: boolean }>();
  private readonly open = new Map<string, string>();
  private readonly counts = new Map<string, number>();

  get busy(): boolean {
    return this.open.size > 0;
  }

  onEvent({ method, params }: CdpEvent): void {
    this.noteWrite({ method, params } as CdpEvent);
    if (method === "Network.requestWillBeSent" && ["XHR", "Fetch", "Script"].includes(params.type ?? "")) {
      const address = params.request.url.replace(/[?#].*/, "");
      const overlaps = [...this.open.values()].includes(address);
      const count = (this.counts.get(address) ?? 0) + (overlaps ? 0 : 1);
      this.counts.set(address, count);
      if (count <= POLLED) this.open.set(params.requestId, address);
    } else if (method === "Network.responseReceived" || method === "Network.loadingFailed") {
      // Not `loadingFinished`, which never comes for a response that the page does not read.
      if (this.open.delete(params.requestId)) this.touch();
    } else if (method === "Page.frameRequestedNavigation") {
      this.touch();
    }
  }

  private noteWrite({ method, params }: CdpEvent): void {
    if (method === "Network.requestWillBeSent") {
      const { request, requestId, type = "", documentURL, wallTime } = params;
      if (/^(GET|HEAD|OPTIONS)$/.test(request.method) || !["Document", "XHR", "Fetch"].includes(type)) return;
      if (domainOf(request.url) !== domainOf(documentURL)) return;
      this.writes.set(requestId, { at: wallTime * 1000, rejected: false });
      for (const id of [...this.writes.keys()].slice(0, -WRITES_KEPT)) this.writes.delete(id);
    } else if (method === "Network.responseReceived" || method === "Network.loadingFailed") {
      const write = this.writes.get(params.requestId);
      if (write) write.rejected ||= "response" in params ? params.response.status >= 400 : !params.canceled;
    }
  }

  touch(): void {
    this.lastActivity = Date.now();
  }

  /** Resets the counts, so that what is asked for next is the call's doing, unless it is known to be polled. */
  beforeCall(): void {
    for (const [address, count] of this.counts) if (count <= POLLED) this.counts.delete(address);
  }

  /** Marks the requests that outlasted a wait as long polls, so that they do not slow every later step. */
  giveUp(): void {
    for (const address of this.open.values()) this.counts.set(address, POLLED);
    this.open.clear();
  }

  clear(): void {
    this.open.clear();
    this.counts.clear();
  }
}
