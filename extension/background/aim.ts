/** Resolves a call's name or point to a spot in one frame, and that spot to a point on the screen. */
import { CallFailed, type Spot, sleep } from "../internal";
import { type Aim, fromGrid, type Part } from "./scene";
import { toTop } from "./survey";
import type { TaskTab } from "./tab";

/** The wait after scrolling a frame. One in another process learns of it late, and so does the input's routing. */
const SCROLL_MS = 120;

export type Located = { part: Part; spot: Spot };

export function topOf(tab: TaskTab): Part {
  const [top] = tab.scene.parts;
  if (!top)
    throw new CallFailed(tab.debugger.dialog ? "a dialog is open; answer it first" : "there is no page here to act on");
  return top;
}

export async function descend(tab: TaskTab, part: Part, spot: Spot): Promise<Located> {
  const inner = await tab.ask(part.frameId, "descend", spot);
  if (!inner) return { part, spot };
  const child = tab.scene.parts.find(({ parent, slot }) => parent === part.frameId && slot === inner.slot);
  if (!child) throw new CallFailed("that lies in a frame that was not seen");
  return descend(tab, child, inner.spot);
}

/** Finds the frame and the spot that a call's name or point means. With neither, it finds the focus. */
export async function locate(tab: TaskTab, target: string | null, grid: [number, number] | null): Promise<Located> {
  if (target === null) return descend(tab, topOf(tab), grid ? { point: fromGrid(tab.scene, grid) } : { focus: true });
  const named = tab.scene.names.find(({ name }) => name === target);
  const part = tab.scene.parts.find(({ frameId }) => frameId === named?.frameId);
  if (named && part) return { part, spot: { name: named.local } };
  topOf(tab); // throws if there is no page
  for (const each of tab.scene.parts) {
    const covered = await tab.ask(each.frameId, "whyUnlisted", target);
    if (covered) throw new CallFailed(covered);
    // Its own frame lists it, and something in a parent covers it. Aiming will say what.
    if (each.parent !== null && (await tab.ask(each.frameId, "knows", target)))
      return { part: each, spot: { name: target } };
  }
  throw new CallFailed(`no element is named "${target}"`);
}

export async function aim(tab: TaskTab, { part, spot }: Located): Promise<Aim> {
  const { frameId } = part;
  for (let centre = false; ; centre = true) {
    const { points, what, scrolled } = await tab.ask(frameId, "aim", spot, centre);
    if (scrolled && part.parent !== null) await sleep(SCROLL_MS);
    const passed = await toTop(tab, tab.scene.parts, part, points);
    const index = passed.findIndex(({ offscreen, cover }) => !offscreen && !cover);
    const [point, local] = [passed[index]?.point, points[index]];
    if (point && local) return { frameId, point, local, what, scrolled };
    if (centre)
      throw new CallFailed(
        passed[0]?.cover ? `${what.replace(/^\S+ /, "")} is covered by ${passed[0].cover}` : `${what} is hidden`,
      );
  }
}
