/** Sends the user's calls in the order in which they were made, also those whose meaning shows only afterwards. */
import { type Call, control } from "../internal";
import { fingerprint } from "./changes";
import type { Listed } from "./elements";
import { send } from "./outbox";
import { type Page, readPage } from "./page";
import { listedAround } from "./targets";

/** A call with the page before it. With `takesOption` it picks from a list, so earlier arrow keys are not needed. */
export type Step = { before: Page; call: Call; secret?: boolean; takesOption?: boolean };
/**
 * A gesture that counts only if a later one builds on it. A `move` of the focus is needed by a key that follows. A
 * `commit` is a move out of a field that was typed in, and is also needed if nothing follows. An `arrow` moves a
 * list's mark, and is needed unless an option is then taken by its name.
 */
type Hold = "move" | "commit" | "arrow";
/** Why a decision is due. `reacted`: the page is leaving, or has shown a dialog. `typing`: text is about to go in. */
export type Cause = "time" | "gesture" | "typing" | "reacted";

/** How long a page is given to show that it has acted on a gesture. */
export const REACTION_MS = 300;

export class Steps {
  private undecided: { decide: (cause: Cause) => void; timer?: ReturnType<typeof setTimeout> } | null = null;
  private held: (Step & { hold: Hold })[] = [];
  /** The last call that was sent. */
  last: Call | null = null;

  record(step: Step): void {
    const { call } = step;
    const needsFocus = call.name === "press_keys" || (call.name === "write" && call.target === null);
    this.release((hold) => needsFocus || (hold === "arrow" && !step.takesOption));
    this.emit(step);
  }

  hold(step: Step, hold: Hold): void {
    if (step.call.name === "click" && this.held.every((each) => each.hold === "move")) this.held = [];
    this.held.push({ ...step, hold });
  }

  /** Tells the user at once of something that no call can repeat. */
  miss(sentence: string): void {
    send(control("missed", sentence));
  }

  /** Stops the agent before there is a call to send. */
  takeOver(): void {
    send(control("take_over"));
  }

  /** Calls `decide` once: after the wait, if there is one, or as soon as anything else happens. */
  defer(wait: number | null, decide: (cause: Cause) => void): void {
    this.settle();
    this.undecided = { decide, timer: wait === null ? undefined : setTimeout(() => this.settle("time"), wait) };
  }

  settle(cause: Cause = "gesture"): void {
    const decide = this.undecided?.decide;
    this.cancel();
    decide?.(cause);
  }

  /** Forgets the undecided gesture. */
  cancel(): void {
    clearTimeout(this.undecided?.timer);
    this.undecided = null;
  }

  /** Sends the held steps that still matter, once the user is done with this page. */
  finish(): void {
    this.release((hold) => hold !== "move");
  }

  reset(): void {
    this.cancel();
    this.held = [];
    this.last = null;
  }

  /** Sends the held steps up to the last one that is needed, and drops the rest. */
  private release(isNeeded: (hold: Hold) => boolean): void {
    const held = this.held;
    this.held = [];
    for (const step of held.slice(0, held.findLastIndex(({ hold }) => isNeeded(hold)) + 1)) this.emit(step);
  }

  private emit({ before, call, secret = false }: Step): void {
    this.last = call;
    send({ type: "recorded", call, before: before.reading, secret });
  }
}

/** The listed control that input on `element` goes to, with its name. A click inside a container says too little. */
export function listedControl({ listing }: Page, element: Element | null): [string, Listed] | undefined {
  const found = listedAround(listing, element);
  return found && !["list", "canvas"].includes(found[1].role) ? found : undefined;
}

export function clickOn(target: string | null, point_2d: [number, number] | null = null): Call & { name: "click" } {
  return { name: "click", target, point_2d, clicks: 1, button: "left", modifiers: [] };
}

export function writeTo(target: string | null, message: string): Call & { name: "write" } {
  return { name: "write", target, message, point_2d: null, insert: null, passage: null };
}

export function toGrid({ x, y }: { x: number; y: number }): [number, number] {
  const grid = (share: number) => Math.min(Math.max(Math.round(share * 1000), 0), 1000);
  return [grid(x / innerWidth), grid(y / innerHeight)];
}

export function modifiersOf(event: MouseEvent | KeyboardEvent) {
  return (["Control", "Alt", "Shift", "Meta"] as const).filter((key) => event.getModifierState(key));
}

/** Whether the page offers a control that it did not offer then. `print` is the fingerprint of that moment. */
export function hasOpened({ listing }: Page, print: number): boolean {
  if (fingerprint() === print) return false;
  const kind = ({ role, plain }: Listed) => `${role} ${plain}`;
  const known = new Set(listing.listed.values().map(kind));
  const { listed } = readPage().listing;
  return listed.values().some((each) => !known.has(kind(each)));
}
