/** Messages to the service worker, which Chrome may stop between hearing one and keeping it. */
import { sleep } from "../internal";
import type { PageMessage } from "./main";

const TRIES = 20;
const RETRY_MS = 250;

/** The id makes a second try count once. */
export type Stamped = PageMessage & { id: string };

let retrying: Promise<void> | null = null;

/**
 * Any answer will do, even none: until an upgraded extension is reloaded, its old worker hears this script, and would
 * count each try. After a reload there is nobody to tell.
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

/** At once if it can be, since the page may be about to go. */
export function send(message: PageMessage): void {
  // Not `randomUUID`, which an http page lacks.
  const stamped = { ...message, id: crypto.getRandomValues(new Uint32Array(4)).join("-") };
  if (message.type === "alive" || message.type === "pressed") void deliver(stamped);
  else if (retrying) retry(stamped);
  else void deliver(stamped).then((kept) => kept || retry(stamped));
}
