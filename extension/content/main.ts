/** Injected into a task's tabs, and only those. Answers the service worker's questions about the page. */
import { CallFailed, messageOf, SECRET_FIELDS, sleep, type UserInput } from "../internal";
import type { Box, Observation, Status } from "../protocol.gen";
import { boxOf, walk } from "./dom";
import { isSecret, secretFields } from "./fields";
import { Overlay } from "./overlay";
import { fingerprint, readPage } from "./page";
import { Recorder } from "./recorder";
import * as targets from "./targets";

function start() {
  const send = (input: UserInput) => void chrome.runtime.sendMessage(input);
  // The overlay's key listener comes first, so that an Enter meant for it is never recorded.
  const overlay = new Overlay((input) => {
    recorder.flush();
    send(input);
  });
  const recorder = new Recorder(send);
  // Notes a password field before the press that may reveal it.
  addEventListener("pointerdown", () => document.querySelectorAll(SECRET_FIELDS).forEach(isSecret), true);

  const api = {
    aim: targets.aim,
    checkState: targets.checkState,
    checkWritable: targets.checkWritable,
    choose: targets.choose,
    fromGrid: targets.fromGrid,
    prepareToType: targets.prepareToType,
    scrollState: targets.scrollState,
    viewportSize: targets.viewportSize,
    writtenValue: targets.writtenValue,
    fingerprint,
    flush: () => recorder.flush(),
    show(status: Status | null): void {
      recorder.enable(["thinking", "proposing", "user"].includes(status?.phase ?? ""));
      overlay.show(status);
    },
    read(): Observation {
      const { observation, named } = readPage();
      targets.remember(named);
      return observation;
    },
    async conceal(unseen: boolean): Promise<void> {
      overlay.conceal(unseen);
      // A tab in the background gets no frames, and needs none: its screenshot is drawn afresh.
      if (unseen && !document.hidden) await Promise.race([new Promise(requestAnimationFrame), sleep(100)]);
    },
    secretBoxes(withFrames: boolean): Box[] {
      const frames = withFrames ? [...walk(document)].filter((node) => node instanceof HTMLIFrameElement) : [];
      return [...secretFields().filter((field) => field.value), ...frames].map(boxOf);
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
