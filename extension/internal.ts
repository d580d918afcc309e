/** Messages between the extension's own parts, and the little that they share. */
import type { Acted, Allowed, Control, Protocol, Remarked, Status } from "./protocol.gen";

export type Call = Protocol["call"];
export type Point = { x: number; y: number };

type Unstamped<Event> = Event extends unknown ? Omit<Event, "id" | "episode_id"> : never;
/** What the user did, before the service worker gives it an id. */
export type UserInput = Unstamped<Allowed | Acted | Remarked | Control>;

export type Connection = "unpaired" | "connecting" | "connected" | "unreachable";
export type PanelState = { connection: Connection; model: string; status: Status | null; problem: string };
export type PanelMessage = UserInput | { type: "start"; task: string; tabId: number } | { type: "pair"; code: string };

/** A call could not be performed. The message is its feedback, and the task goes on. */
export class CallFailed extends Error {}

export function isLive(status: Status | null): boolean {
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
export function goOn({ phase, proposal }: Status): UserInput | null {
  if (phase === "proposing" && proposal) return { type: "allowed", proposal_id: proposal.id };
  if (phase === "user") return { type: "control", action: "hand_back" };
  if (phase === "paused") return { type: "control", action: "resume" };
  return null;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function clip(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1).toWellFormed()}…` : text;
}

export function sleep(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** Fields whose values never leave the page. */
export const SECRET_FIELDS = [
  "[type=password]",
  ...["password", "one-time-code", "cc-number", "cc-csc", "cc-exp"].map((hint) => `[autocomplete*=${hint} i]`),
  ...["passw", "cardnumber", "card-number", "card_number", "cvc", "cvv"].flatMap((hint) => [
    `[name*=${hint} i]`,
    `[id*=${hint} i]`,
  ]),
  "[name=otp i]",
]
  .map((test) => `input${test}:not([type=checkbox],[type=radio],[type=submit],[type=button],[type=hidden])`)
  .join();
