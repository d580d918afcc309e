/** Injected into the frames of a task's tabs, and only those. Answers the service worker's questions. */
import { CallFailed, messageOf, type Point, type Shown, sleep } from "../internal";
import { forgetLook, noteCall, noteLook, notePause, whyChanged, whyMoved } from "./binding";
import { calls } from "./calls";
import { fingerprint, listenForActivity, pulse, stopWatching, watch } from "./changes";
import { elementsIn } from "./dom";
import { afterCall, beforeCall, notePrint } from "./effects";
import { identity, outOfFrame, shownFrames, slotOf } from "./frames";
import { forgetHovers, notePointerOver } from "./hovers";
import { Keys } from "./keys";
import { noteInvalid, takeMessages } from "./notices";
import { send } from "./outbox";
import { Overlay } from "./overlay";
import { type Reading, readPage, want } from "./page";
import { wholeText } from "./reading";
import { Recorder } from "./recorder";
import { hearProbe } from "./roles";
import { wheelPoint } from "./scrolling";
import { forgetSecrets, learnSecrets, noteSecretsQuickly, secretBoxes } from "./secrets";
import { endArrivals, noteArrival } from "./steady";
import type { Cause } from "./steps";
import * as synthetic from "./synthetic";
import { descend, lookUp, mention, remember, touch, whyUnlisted } from "./targets";

/** How often to send a heartbeat, which wakes a service worker that Chrome has stopped in mid-task. */
const HEARTBEAT_MS = 2000;

function start() {
  let shown: Shown | null = null;
  const overlay = new Overlay((input) => {
    recorder.flush();
    send(input);
  });
  // The key listener comes first, so that an Enter meant for the overlay is never recorded.
  const keys = new Keys(overlay);
  const recorder = new Recorder();
  hearProbe();
  listenForActivity();
  addEventListener("pointerover", (event) => shown && notePointerOver(event), true);
  for (const type of ["pointerover", "focus"]) addEventListener(type, (event) => shown && noteArrival(event), true);
  for (const type of ["pointerdown", "pointerup", "keydown"]) addEventListener(type, endArrivals, true);
  for (const type of ["pointerdown", "keydown"]) addEventListener(type, forgetHovers, true);
  addEventListener("invalid", (event) => shown && noteInvalid(event), true);
  // The page's `print` asks first: see `background/probes.ts`.
  addEventListener("backseat-print", (event) => {
    if (shown?.phase === "thinking" || shown?.phase === "acting") notePrint();
    else event.preventDefault();
  });

  const reportSecrets = () => {
    const values = shown ? noteSecretsQuickly() : [];
    if (values.length > 0) send({ type: "secrets", values });
  };
  // Before the press that may reveal a secret, and before the form goes.
  for (const type of ["pointerdown", "change", "submit", "pagehide"]) addEventListener(type, reportSecrets, true);
  addEventListener("pagehide", () => remember(null)); // the page may come back from the browser's cache
  if (window === top) setInterval(() => shown && send({ type: "alive" }), HEARTBEAT_MS);

  const api = {
    ...calls,
    afterCall,
    beforeCall,
    descend,
    fingerprint,
    identity,
    knows: (name: string) => lookUp(name) !== undefined,
    noteCall,
    notePause,
    passOut: (slot: number, points: Point[]) => outOfFrame(slot, points, mention),
    pulse,
    touch,
    wheelPoint,
    wholeText,
    whyChanged,
    whyMoved,
    whyUnlisted,
    fakeMove: synthetic.move,
    fakeClick: synthetic.click,
    fakeWheel: synthetic.wheel,
    fakeText: synthetic.replaceText,
    fakeInsert: synthetic.insertText,
    fakePaste: synthetic.paste,
    fakePress: synthetic.press,
    flush: (cause: Cause = "gesture") => recorder.flush(cause),
    show(next: Shown | null): void {
      shown = next;
      recorder.enable(["thinking", "proposing", "user"].includes(next?.phase ?? ""));
      overlay.show(next);
      keys.show(next);
      if (next) watch(document);
      else {
        stopWatching();
        forgetSecrets();
        remember(null);
        forgetLook();
      }
    },
    read(wanted: string[], secrets: string[]): Reading {
      want(wanted);
      learnSecrets(secrets);
      const { reading, listing } = readPage();
      remember(listing);
      noteLook();
      reading.observation.messages = takeMessages(false);
      return reading;
    },
    /**
     * Hides or shows the overlay around a screenshot, and says where the secrets and the frames are just then.
     * Unless the capture itself has this document redrawn, it waits until the overlay is off the screen.
     */
    async conceal(unseen: boolean, secrets: string[], isRedrawn = false) {
      learnSecrets(secrets);
      // A tab in the background gets no frames, and needs none: its screenshot is drawn afresh.
      if (overlay.conceal(unseen) && unseen && !isRedrawn && !document.hidden)
        await Promise.race([new Promise(requestAnimationFrame), sleep(100)]);
      return { boxes: secretBoxes(), slots: shownFrames(elementsIn(document)).map(slotOf) };
    },
  };

  chrome.runtime.onMessage.addListener(({ method, args }: PageQuestion, _sender, respond) => {
    const answer = async (): Promise<PageAnswer> => {
      try {
        return { value: await (api[method] as (...values: unknown[]) => unknown)(...args) };
      } catch (error) {
        return { error: messageOf(error), callFailed: error instanceof CallFailed };
      }
    };
    void answer().then(respond);
    return true;
  });
  return api;
}

export type PageApi = ReturnType<typeof start>;
export type PageQuestion = { method: keyof PageApi; args: unknown[] };
export type PageAnswer = { value: unknown } | { error: string; callFailed: boolean };

const scope = globalThis as { backseatStarted?: boolean };
if (!scope.backseatStarted) {
  scope.backseatStarted = true;
  start();
}
