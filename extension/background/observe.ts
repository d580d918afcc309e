/** Takes an observation and its screenshot. */
import { SECRET_FIELDS } from "../internal";
import type { Box, Observation } from "../protocol.gen";
import { cdp } from "./cdp";
import { DialogOpen, isWeb, type TaskTab } from "./tab";
import type { TaskTabs } from "./task";

const ATTEMPTS = 3;

type Seen = { observation: Observation; screenshot: string | null };

/** Frames are not read yet, so if any holds a secret, all of them are masked. */
async function aFrameHoldsSecrets(tabId: number): Promise<boolean> {
  const frames = await chrome.scripting.executeScript({
    target: { tabId, allFrames: true },
    injectImmediately: true,
    args: [SECRET_FIELDS],
    func: (fields: string) => [...document.querySelectorAll<HTMLInputElement>(fields)].some(({ value }) => value),
  });
  return frames.some(({ frameId, result }) => frameId !== 0 && result);
}

/** Scales a JPEG to CSS pixels and paints over the boxes. */
async function redraw(jpeg: string, viewport: Box, boxes: Box[]): Promise<string> {
  const bitmap = await createImageBitmap(await (await fetch(`data:image/jpeg;base64,${jpeg}`)).blob());
  if (boxes.length === 0 && bitmap.width === viewport.width && bitmap.height === viewport.height) return jpeg;
  const canvas = new OffscreenCanvas(viewport.width, viewport.height);
  const pen = canvas.getContext("2d");
  // Never stretched, or the masks would slip when Chrome's debugging bar changes the height in mid-capture.
  pen?.drawImage(bitmap, 0, 0, viewport.width, (bitmap.height * viewport.width) / bitmap.width);
  for (const { x, y, width, height } of boxes) pen?.fillRect(x - 2, y - 2, width + 4, height + 4);
  const bytes = new Uint8Array(await (await canvas.convertToBlob({ type: "image/jpeg", quality: 0.8 })).arrayBuffer());
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

async function look(tab: TaskTab): Promise<Seen> {
  const observation = await tab.ask("read");
  const withFrames = await tab.unlessFrozen(() => aFrameHoldsSecrets(tab.id));
  await tab.ask("conceal", true);
  try {
    // Measured on both sides of the capture, in case the user types or scrolls meanwhile.
    const boxes = await tab.ask("secretBoxes", withFrames);
    const { data } = await tab.unlessFrozen(() =>
      cdp(tab.id, "Page.captureScreenshot", { format: "jpeg", quality: 80 }),
    );
    boxes.push(...(await tab.ask("secretBoxes", withFrames)));
    return { observation, screenshot: await redraw(data, observation.viewport, boxes) };
  } finally {
    void tab.ask("conceal", false).catch(() => {}); // if the page is gone, so is its overlay
  }
}

/** For a page that cannot be read: blank, an error page, or frozen by a dialog. */
async function outline(tab: TaskTab, text: string): Promise<Seen> {
  const { url = "", title = "", width = 0, height = 0 } = await chrome.tabs.get(tab.id);
  const viewport = { x: 0, y: 0, width, height };
  const observation = {
    url,
    title,
    tabs: [],
    viewport,
    elements: [],
    omitted_elements: 0,
    text,
    dialog: tab.dialog,
  };
  return { observation, screenshot: null };
}

async function see(tabs: TaskTabs): Promise<Seen> {
  for (let attempt = 1; ; attempt++) {
    const tab = tabs.current;
    if (!isWeb((await chrome.tabs.get(tab.id)).url ?? "")) return outline(tab, "");
    try {
      return await look(tab);
    } catch (error) {
      if (error instanceof DialogOpen) return outline(tab, "");
      if (String(error).includes("error page")) return outline(tab, "The page could not be loaded.");
      if (attempt === ATTEMPTS) throw error;
      await tabs.settle(); // most likely it navigated under us
    }
  }
}

export async function observe(tabs: TaskTabs): Promise<Seen> {
  await tabs.settle();
  const { observation, screenshot } = await see(tabs);
  return { observation: { ...observation, tabs: await tabs.describe() }, screenshot };
}
