/** Messages between the extension's own parts, and the little that they share. */
import type {
  Acted,
  Allowed,
  Attachment,
  Box,
  CallStatus,
  Chosen,
  Control,
  Kept,
  Offer,
  Protocol,
  Rated,
  Remarked,
  SetSite,
  SiteSwitches,
  Status,
} from "./protocol.gen";

export type Call = Protocol["call"];
export type Point = { x: number; y: number };

type Unstamped<Event> = Event extends unknown ? Omit<Event, "id" | "episode_id"> : never;
/** What the user did, before the service worker gives it an id. */
export type UserInput = Unstamped<Allowed | Acted | Remarked | Control | Chosen>;
/** What the user thinks of the last task or of one of its lessons, which they may say after it has ended. */
export type Review = Unstamped<Rated | Kept>;

/** Where a call aims within one frame: a listed name, a point, an option of an open list, or the focus. */
export type Spot = { name: string } | { point: Point } | { option: string } | { focus: true };

/** What a frame is told of the task. `marks` are those of the proposal's targets that lie in it. */
export type Shown = Pick<Status, "phase" | "proposal" | "note" | "asking" | "teaching" | "offer"> & {
  marks: { number: number; spot: Spot }[];
  /** For the top frame: where the targets in other frames were last seen, so that its bar keeps clear of them. */
  framed: Box[];
  connected: boolean;
};

export const STOP_KEY = "Alt+Shift+S";
/** The keyboard shortcuts. Each is pressed with Alt+Shift, in the page or in the panel. */
const SHORTCUTS = { reject: "N", take_over: "M", remark: "R" } as const;
type Shortcut = keyof typeof SHORTCUTS;

export function keysOf(shortcut: Shortcut): string {
  return `Alt+Shift+${SHORTCUTS[shortcut]}`;
}

/** Returns the shortcut that this key press stands for, if it is offered in this phase. */
export function shortcutOf(
  event: KeyboardEvent,
  { phase, teaching }: Pick<Status, "phase" | "teaching">,
): Shortcut | null {
  if (!event.altKey || !event.shiftKey || event.ctrlKey || event.metaKey || event.repeat || teaching) return null;
  const offered: Shortcut[] = phase === "acting" ? [] : ["remark"];
  if (phase === "proposing") offered.push("reject", "take_over");
  if (phase === "thinking") offered.push("take_over");
  return offered.find((each) => event.code === `Key${SHORTCUTS[each]}`) ?? null;
}

export type Connection = "unpaired" | "connecting" | "connected" | "unreachable" | "incompatible";
export type PanelState = {
  connection: Connection;
  model: string;
  /** The version of the extension that came with the backend. */
  wantedVersion: string;
  status: Status | null;
  /** The tab that the task works in, or last did. */
  tabId: number | null;
  problem: string;
  sites: SiteSwitches[];
};
/** The user has changed the value of one of the proposal's calls. */
export type Edit = { type: "edit"; proposalId: string; index: number; text: string };
export type PanelMessage =
  | Edit
  | UserInput
  | Review
  | SetSite
  | {
      type: "start";
      task: string;
      tabId: number;
      files: Attachment[];
      teach: boolean;
      follows?: string;
      sites?: string[];
      routine?: { id: string; values: Record<string, string> };
    }
  | { type: "pair"; code: string };

/** A call could not be performed. The message is its feedback, and the task goes on. */
export class CallFailed extends Error {
  constructor(
    message: string,
    readonly status: CallStatus = "failed",
  ) {
    super(message);
  }
}

export class TimedOut extends Error {}

export function isLive(status: Pick<Status, "phase"> | null): boolean {
  return status !== null && !["done", "failed", "stopped"].includes(status.phase);
}

/** The texts that present a phase. `primary` labels the button that sends `goOn`. */
type Wording = { heading: string; hint?: string; primary?: string };

const PHASES: Record<Status["phase"], Wording> = {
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

const TEACHING: Partial<typeof PHASES> = {
  user: {
    heading: "You are teaching",
    hint:
      "Do the task in the page, from start to end. Values that your sentence names can differ next time. " +
      "If it is a question, select its answer on the page before you finish.",
    primary: "Finish",
  },
  done: { heading: "Recorded" },
  stopped: { heading: "Stopped", hint: "Nothing is learned from this recording." },
};

const OFFERING: Wording = {
  heading: "Is this what you mean?",
  hint: "Check the values. If you agree, it runs this routine and remembers your wording.",
  primary: "Yes",
};

/** The routine that the user is being asked about. */
export function offerOf({ phase, offer }: Pick<Status, "phase" | "offer">): Offer | null {
  return (phase === "paused" && offer) || null;
}

/** How the panel and the overlay word the phase. */
export function wordingOf(status: Pick<Status, "phase" | "teaching" | "offer">): Wording {
  if (offerOf(status)) return OFFERING;
  return (status.teaching && TEACHING[status.phase]) || PHASES[status.phase];
}

/** Names the routine that made the proposal, if one did. */
export function sourceOf({ proposal }: Pick<Status, "proposal">): string {
  return proposal?.routine ? `From your routine: ${clip(proposal.routine, 160)}` : "";
}

/** The answer that lets the agent go on, if it is waiting for one. */
export function goOn(
  { phase, proposal }: Pick<Status, "phase" | "proposal">,
  alike = false,
  permit: boolean | null = null,
): UserInput | null {
  if (phase === "proposing" && proposal) return { type: "allowed", proposal_id: proposal.id, alike, permit };
  if (phase === "user") return control("hand_back");
  if (phase === "paused") return control("resume");
  return null;
}

export function offersAlike({ phase, proposal }: Pick<Status, "phase" | "proposal">): boolean {
  return phase === "proposing" && !!proposal?.calls.some(({ name }) => name !== "done");
}

/** Describes the second button for a step that autopilot asks about: once if Allow is for good, and the reverse. */
export function permitChoice({ proposal }: Pick<Status, "proposal">) {
  if (proposal?.permit === "by_allowing")
    return {
      label: "Only this time",
      title: "Runs this step, and asks again about the next one like it",
      permit: false,
    };
  if (proposal?.permit === "on_request")
    return {
      label: "Always on this site",
      title: "Autopilot takes steps like this until you withdraw that in the panel",
      permit: true,
    };
  return null;
}

/** The reason of the pause that keeps a step from running past a remark that is still being typed. */
export const WRITING = "You are writing a remark. Send it to go on.";
/** Shown when the user picks a file, by the page or by the service worker, whichever notices first. */
export const FILE_MISSED = "The file that you choose is not recorded. Backseat will ask for one at this step.";
export const REMARK_FIRST = "Any answer sends your remark, and the step is not run.";

/** Lists what to send for an answer while a remark is typed but unsent. With no answer, the remark itself is sent. */
export function withRemark(
  text: string,
  answer: UserInput | null,
  { phase, asking, note }: Pick<Status, "phase" | "asking" | "note">,
): UserInput[] {
  const action = answer?.type === "control" ? answer.action : null;
  if (!text || action === "pause" || action === "take_over") return answer ? [answer] : [];
  const remark: UserInput = { type: "remarked", text };
  if (answer && action === "stop") return [remark, answer];
  // A remark by itself turns a proposal down, hands back, and answers a question.
  const resumes = phase === "paused" && !asking && (action === "resume" || note === WRITING);
  return resumes ? [remark, control("resume")] : [remark];
}

export function control(action: Control["action"], reason = "", undo: Control["undo"] = null): UserInput {
  return { type: "control", action, reason, undo };
}

/** Whether a click only repeats the one before it. Someone who keeps on clicking Stop means it. */
export function isRepeat({ detail }: MouseEvent, isStop: boolean): boolean {
  return isStop ? detail === 2 : detail > 1;
}

export function swallow(event: Event): void {
  event.preventDefault();
  event.stopImmediatePropagation();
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

/** Awaits the work, and rejects with `failure` if it takes longer than that. */
export function within<Result>(milliseconds: number, work: Promise<Result>, failure: string): Promise<Result> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new TimedOut(failure)), milliseconds);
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
