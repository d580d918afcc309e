/** Takes a picture of the task's tab, without our overlay and with every secret painted over. */
import { inParent } from "../boxes";
import { sleep, toBase64, within } from "../internal";
import type { Box } from "../protocol.gen";
import { cdp } from "./cdp";
import { DialogOpen } from "./debugger";
import type { Part } from "./scene";
import type { TaskTab } from "./tab";

const QUALITY = 80;
const CAPTURE_MS = 10_000;
const UNDRAWN_MS = 200;
/** Chrome allows `captureVisibleTab` twice a second. */
const VISIBLE_TAB_MS = 550;

let lastVisibleCapture = 0;

/** Hides or shows the overlay in every frame. Returns what to paint over, which includes any frame that was not read. */
async function conceal(tab: TaskTab, parts: Part[], unseen: boolean, secrets: string[]): Promise<Box[]> {
  // The debugger has the top frame drawn afresh for its capture.
  const answers = parts.map(({ frameId }) =>
    tab.ask(frameId, "conceal", unseen, secrets, frameId === 0 && tab.debugger.attached),
  );
  for (const answer of answers) answer.catch(() => {});
  const masksIn = async (index: number): Promise<Box[]> => {
    const { boxes, slots } = await (answers[index] as (typeof answers)[number]);
    for (const { id, box, width } of slots.filter(({ onScreen }) => onScreen)) {
      const child = parts.findIndex(({ parent, slot }) => parent === parts[index]?.frameId && slot === id);
      const inner = child < 0 ? null : await masksIn(child).catch(() => null);
      if (inner) boxes.push(...inner.map((each) => clippedTo(box, inParent({ box, width }, each))));
      else boxes.push(box);
    }
    return boxes.filter(({ width, height }) => width > 0 && height > 0);
  };
  return masksIn(0);
}

function clippedTo(outer: Box, box: Box): Box {
  const [x, y] = [Math.max(outer.x, box.x), Math.max(outer.y, box.y)];
  const right = Math.min(outer.x + outer.width, box.x + box.width);
  return { x, y, width: right - x, height: Math.min(outer.y + outer.height, box.y + box.height) - y };
}

/** Captures the tab without the debugger. Chrome takes whichever is in front, so null unless ours stayed there. */
async function captureIfInFront(tabId: number): Promise<string | null> {
  let switched = false;
  const note = () => (switched = true);
  chrome.tabs.onActivated.addListener(note);
  try {
    const { active, windowId } = await chrome.tabs.get(tabId);
    if (!active) return null;
    lastVisibleCapture = Date.now();
    const url = await chrome.tabs.captureVisibleTab(windowId, { format: "jpeg", quality: QUALITY });
    return (await chrome.tabs.get(tabId)).active && !switched ? url.slice(url.indexOf(",") + 1) : null;
  } finally {
    chrome.tabs.onActivated.removeListener(note);
  }
}

async function capture(tab: TaskTab): Promise<string | null> {
  if (!tab.debugger.attached) return captureIfInFront(tab.id);
  const options = { format: "jpeg", quality: QUALITY, optimizeForSpeed: true } as const;
  const { session } = tab.debugger;
  // Chrome draws nothing for a tab in the background or a minimised window, unless it is being filmed.
  let filming = false;
  const film = setTimeout(() => {
    filming = true;
    cdp(session, "Page.startScreencast", { quality: 0, maxWidth: 16, maxHeight: 16 }).catch(() => {});
  }, UNDRAWN_MS);
  try {
    return (await tab.debugger.send("Page.captureScreenshot", options)).data;
  } finally {
    clearTimeout(film);
    if (filming) cdp(session, "Page.stopScreencast").catch(() => {});
  }
}

/** Scales a JPEG to CSS pixels and paints over the boxes. */
async function redraw(jpeg: string, viewport: Box, boxes: Box[]): Promise<string> {
  const bitmap = await createImageBitmap(await (await fetch(`data:image/jpeg;base64,${jpeg}`)).blob());
  const canvas = new OffscreenCanvas(viewport.width, viewport.height);
  const pen = canvas.getContext("2d");
  // Never stretched, or the masks would slip when Chrome's debugging bar changes the height in mid-capture.
  pen?.drawImage(bitmap, 0, 0, viewport.width, (bitmap.height * viewport.width) / bitmap.width);
  for (const { x, y, width, height } of boxes) pen?.fillRect(x - 2, y - 2, width + 4, height + 4);
  const blob = await canvas.convertToBlob({ type: "image/jpeg", quality: QUALITY / 100 });
  return toBase64(new Uint8Array(await blob.arrayBuffer()));
}

/** Takes a masked JPEG of the tab, or null if it cannot, as on a page that hangs. The task then goes by text. */
export async function screenshot(tab: TaskTab, parts: Part[], secrets: string[]): Promise<string | null> {
  const [{ reading }] = parts as [Part];
  if (!tab.debugger.attached) await sleep(lastVisibleCapture + VISIBLE_TAB_MS - Date.now());
  // Measured on both sides of the capture, in case the user types or scrolls meanwhile.
  const boxes = await conceal(tab, parts, true, secrets);
  const documents = tab.documents;
  const jpeg = await within(CAPTURE_MS, capture(tab), "slow").catch((error) => {
    if (error instanceof DialogOpen) throw error;
    return null;
  });
  boxes.push(...(await conceal(tab, parts, false, secrets)));
  if (tab.documents !== documents) throw new Error("The page kept changing while it was being looked at.");
  return jpeg && (boxes.length > 0 || reading.pixelRatio !== 1)
    ? redraw(jpeg, reading.observation.viewport, boxes)
    : jpeg;
}
