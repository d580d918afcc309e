/** What the panel needs to know of the browser around it: its tabs, and its profile's id. */
import { useEffect, useState } from "preact/hooks";
import { siteOf } from "../sites";

/** Follows a tab: the one with this id, or else the one in front in this window. */
export function useTab(id?: number | null): chrome.tabs.Tab | null {
  const [tab, setTab] = useState<chrome.tabs.Tab | null>(null);
  useEffect(() => {
    const find = async () => {
      if (id === undefined) return (await chrome.tabs.query({ active: true, currentWindow: true }))[0];
      return id === null ? null : chrome.tabs.get(id).catch(() => null);
    };
    const look = () => void find().then((found) => setTab(found ?? null));
    const events = [chrome.tabs.onActivated, chrome.tabs.onUpdated, chrome.tabs.onRemoved];
    for (const event of events) event.addListener(look);
    look();
    return () => {
      for (const event of events) event.removeListener(look);
    };
  }, [id]);
  return tab;
}

export function useActiveSite(): string | null {
  return siteOf(useTab()?.url ?? "");
}

export function useProfile(isConnected: boolean): string | null {
  const [profile, setProfile] = useState<string | null>(null);
  useEffect(() => {
    void chrome.storage.local.get<{ profile?: string }>("profile").then((found) => setProfile(found.profile ?? null));
  }, [isConnected]);
  return profile;
}
