/** Messages between the extension's own parts, and the little that they share. */
import type {
  Acted,
  Allowed,
  Attachment,
  Control,
  Protocol,
  Remarked,
  SetSite,
  SiteSwitches,
  Status,
} from "./protocol.gen";

export type Call = Protocol["call"];
export type Point = { x: number; y: number };

type Unstamped<Event> = Event extends unknown ? Omit<Event, "id" | "episode_id"> : never;
/** What the user did, before the service worker gives it an id. */
export type UserInput = Unstamped<Allowed | Acted | Remarked | Control>;

/** Where a call aims within one frame: a listed name, a point, an option of an open list, or the focus. */
export type Spot = { name: string } | { point: Point } | { option: string } | { focus: true };

/** What a frame is told of the task. `marks` are those of the proposal's targets that lie in it. */
export type Shown = Pick<Status, "phase" | "proposal" | "note" | "asking"> & {
  marks: { number: number; spot: Spot }[];
  connected: boolean;
};

export const STOP_KEY = "Alt+Shift+S";

export type Connection = "unpaired" | "connecting" | "connected" | "unreachable";
export type PanelState = {
  connection: Connection;
  model: string;
  status: Status | null;
  problem: string;
  sites: SiteSwitches[];
};
export type PanelMessage =
  | UserInput
  | SetSite
  | { type: "start"; task: string; tabId: number; files: Attachment[] }
  | { type: "pair"; code: string };

/** A call could not be performed. The message is its feedback, and the task goes on. */
export class CallFailed extends Error {}

export function isLive(status: Pick<Status, "phase"> | null): boolean {
  return status !== null && !["done", "failed", "stopped"].includes(status.phase);
}

/** How the panel and the overlay word each phase. `primary` labels the button that sends `goOn`. */
export const PHASES: Record<Status["phase"], { heading: string; hint?: string; primary?: string }> = {
  thinking: { heading: "Backseat is thinking…" },
  proposing: {
    heading: "Backseat wants to",
    hint: "Wrong? Just do the right thing in the page.",
    primary: "Allow",
  },
  acting: { heading: "Backseat is acting…" },
  user: {
    heading: "You are driving",
    hint: "Backseat learns from what you do in the page.",
    primary: "Hand back",
  },
  paused: { heading: "Paused", hint: "Backseat is not watching.", primary: "Resume" },
  done: { heading: "Done" },
  failed: { heading: "Not finished" },
  stopped: { heading: "Stopped" },
};

/** The answer that lets the agent go on, if it is waiting for one. */
export function goOn({ phase, proposal }: Pick<Status, "phase" | "proposal">, alike = false): UserInput | null {
  if (phase === "proposing" && proposal) return { type: "allowed", proposal_id: proposal.id, alike };
  if (phase === "user") return control("hand_back");
  if (phase === "paused") return control("resume");
  return null;
}

export function offersAlike({ phase, proposal }: Pick<Status, "phase" | "proposal">): boolean {
  return phase === "proposing" && !!proposal?.calls.some(({ name }) => name !== "done");
}

export function control(action: Control["action"], reason = ""): UserInput {
  return { type: "control", action, reason };
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function clip(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1).toWellFormed()}…` : text;
}

export function tidy(text: string | null | undefined): string {
  return (text ?? "").replace(/\s+/g, " ").trim();
}

/** Rejects if the work takes longer. */
export function within<Result>(milliseconds: number, work: Promise<Result>, failure: string): Promise<Result> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(failure)), milliseconds);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

export function sleep(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, Math.max(milliseconds, 0)));
}

export function toBase64(bytes: Uint8Array): string {
  let text = "";
  for (let start = 0; start < bytes.length; start += 8192)
    text += String.fromCharCode(...bytes.subarray(start, start + 8192));
  return btoa(text);
}
