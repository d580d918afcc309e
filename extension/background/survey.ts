/** Reads a tab's frames, from the top down. */
import type { Identity, Slot } from "../content/frames";
import type { Reading } from "../content/page";
import type { Point } from "../internal";
import { DialogOpen } from "./debugger";
import type { Part } from "./scene";
import type { TaskTab } from "./tab";

/** The most frames that are read of one parent. Those on screen come first. */
const MAX_FRAMES = 16;
const MAX_DEPTH = 5;

type Frame = chrome.webNavigation.GetAllFrameResultDetails;
type Passed = { point: Point; offscreen: boolean; cover: string | null };

/** Follows points of a frame up to the top one, noting for each the first thing that keeps input from it. */
export async function toTop(tab: TaskTab, parts: Part[], part: Part, points: Point[]): Promise<Passed[]> {
  const parent = parts.find(({ frameId }) => frameId === part.parent);
  if (!parent) return points.map((point) => ({ point, offscreen: false, cover: null }));
  const here = await tab.ask(parent.frameId, "passOut", part.slot, points);
  const outer = here.map(({ point }) => point);
  const above = await toTop(tab, parts, parent, outer);
  return above.map((passed, index) => {
    const { offscreen = false, cover = null } = here[index] ?? {};
    return offscreen || cover ? { ...passed, offscreen, cover } : passed;
  });
}

/** Drops the elements that a frame's parents cover, and marks those they scroll away. The frame itself cannot tell. */
async function keepReachable(tab: TaskTab, parts: Part[], part: Part): Promise<void> {
  const { observation, places } = part.reading;
  const probes = observation.elements.flatMap(({ box }, index) => {
    const point = places[index]?.point;
    const corner = (share: number) => ({ x: box.x + box.width * share, y: box.y + box.height * share });
    return point ? [point, corner(0.1), corner(0.9)].map((each) => ({ index, point: each })) : [];
  });
  const points = probes.map(({ point }) => point);
  const passed = await toTop(tab, parts, part, points);
  const results = Map.groupBy(passed, (_, index) => probes[index]?.index);
  const kept = observation.elements.flatMap((element, index) => {
    const [tried, place] = [results.get(index), places[index] ?? { point: null, rank: 0 }];
    if (!tried || tried.some(({ offscreen, cover }) => !offscreen && !cover)) return [{ element, place }];
    if (!tried.some(({ offscreen }) => offscreen)) return [];
    return [
      { element: { ...element, states: [...element.states, "offscreen" as const] }, place: { point: null, rank: 0 } },
    ];
  });
  observation.elements = kept.map(({ element }) => element);
  part.reading.places = kept.map(({ place }) => place);
}

function fits(slot: Slot, identity: Identity, exactly: boolean): boolean {
  if (slot.index >= 0 || identity.index >= 0) return slot.index === identity.index;
  return (
    Math.abs(slot.width - identity.width) + Math.abs(slot.height - identity.height) <= 2 &&
    (!exactly || slot.url === identity.url)
  );
}

/** Turns a failed read into null, so that a frame that is blocked, slow or another extension's is left out. */
function unlessUnreadable(error: unknown): null {
  if (error instanceof DialogOpen) throw error;
  return null;
}

export async function survey(tab: TaskTab, wanted: string[], secrets: string[]): Promise<Part[]> {
  const frames = (await chrome.webNavigation.getAllFrames({ tabId: tab.id })) ?? [];
  const identities = new Map<Frame, Identity | null>();
  const inner = frames.filter(
    ({ frameId, url, errorOccurred }) =>
      frameId !== 0 && !errorOccurred && !url.startsWith("chrome") && !tab.fence.isBlocked(url),
  );
  // Asking also injects the content script, which must be there to hear of the listeners.
  await Promise.all([
    tab.ask(0, "identity"),
    ...inner.map(async (frame) =>
      identities.set(frame, await tab.ask(frame.frameId, "identity").catch(unlessUnreadable)),
    ),
  ]);
  await tab.debugger.reportListeners();

  const parts: Part[] = [];
  type FrameIds = Pick<Frame, "frameId" | "documentId">;
  const add = async ({ frameId, documentId }: FrameIds, parent: number | null, slot: number, depth: number) => {
    const reading: Reading = await tab.ask(frameId, "read", wanted, secrets);
    const part = { frameId, documentId, parent, slot, reading };
    if (parent !== null) await keepReachable(tab, parts, part);
    parts.push(part);
    const children = new Set(depth < MAX_DEPTH ? inner.filter(({ parentFrameId }) => parentFrameId === frameId) : []);
    const slots = reading.slots.toSorted((a, b) => +b.onScreen - +a.onScreen).slice(0, MAX_FRAMES);
    const reads = slots.map(async (each) => {
      const find = (exactly: boolean) =>
        children.values().find((child) => {
          const identity = identities.get(child);
          return identity && fits(each, identity, exactly);
        });
      const child = find(true) ?? find(false);
      if (child && children.delete(child)) await add(child, frameId, each.id, depth + 1).catch(unlessUnreadable);
    });
    await Promise.all(reads);
  };
  await add({ frameId: 0, documentId: frames.find(({ frameId }) => frameId === 0)?.documentId ?? "" }, null, 0, 0);
  return parts;
}
