/** Messages to the service worker, which Chrome may stop between hearing one and keeping it. */
import { type Call, sleep, type UserInput } from "../internal";
import type { Reading } from "./page";

const TRIES = 20;
const RETRY_MS = 250;

type PageMessage =
  | UserInput
  // A call in the terms of one frame. The service worker puts it into those of the whole page.
  | { type: "recorded"; call: Call; before: Reading; secret: boolean }
  | { type: "leaving"; before: Reading }
  | { type: "steered"; url: string }
  | { type: "pressed"; key: string | null }
  | { type: "secrets"; values: string[] }
  | { type: "alive" };

/** A message with an id, so that a second delivery of it counts once. */
export type Stamped = PageMessage & { id: string };

let retrying: Promise<void> | null = null;

/**
 * Tries once to deliver a message, and says whether that is the end of it. Any answer will do, even none: an upgraded
 * extension's old worker hears this script until it is reloaded, and would count each try. After that nobody hears.
 */
async function deliver(message: Stamped): Promise<boolean> {
  if (!chrome.runtime?.id) return true;
  return chrome.runtime.sendMessage(message).then(
    () => true,
    () => false,
  );
}

function retry(message: Stamped): void {
  const mine: Promise<void> = (async () => {
    await retrying;
    for (let tries = 0; tries < TRIES && !(await deliver(message)); tries++) await sleep(RETRY_MS);
  })().then(() => {
    if (retrying === mine) retrying = null;
  });
  retrying = mine;
}

/** Sends a message, with retries. The first try is at once if it can be, since the page may be about to go. */
export function send(message: PageMessage): void {
  // Not `randomUUID`, which an http page lacks.
  const stamped = { ...message, id: crypto.getRandomValues(new Uint32Array(4)).join("-") };
  if (message.type === "alive" || message.type === "pressed") void deliver(stamped);
  else if (retrying) retry(stamped);
  else void deliver(stamped).then((kept) => kept || retry(stamped));
}
