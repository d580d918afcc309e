/** Binds a turn's calls to the page that they were made for, by telling the page's own changes from the turn's. */
import { type Spot, sleep } from "../internal";
import { lineage } from "./dom";
import { isPlainLink } from "./hit";
import { lineageIn, type Snapshot, takeSnapshot } from "./snapshot";
import { type Change, changeOfHeading, changeOfRecord, type Moment, shapeOf } from "./subject";
import { controlAround, formerSelf, listedAs, resolve } from "./targets";

/** A number that changes again within this time is a clock or a counter. */
const TICK_MS = 1300;
const POLL_MS = 100;
/** How many proposals of one task numbers away from the control may end before they are taken for live figures. */
const MAX_FAR_NUMBERS = 2;
const MOVED = "it is at another address, or was loaded again";

/** The page as it was looked at, and as it was last known. */
let looked: Snapshot | null = null;
let latest: Snapshot | null = null;
/** The stretches of time since the look in which no call ran. */
let gaps: [from: Snapshot, to: Snapshot][] = [];
/** What an inspected point reached, until the next call has run. */
let pinned: { spot: string; control: Element } | null = null;

/** The looks whose calls were stopped by such a number. */
const outdatedByNumbers = new Set<number>();

export function noteLook(): void {
  looked = latest = takeSnapshot();
  [gaps, pinned] = [[], null];
}

export function forgetLook(): void {
  [looked, latest, gaps, pinned] = [null, null, [], null];
  outdatedByNumbers.clear();
}

/** Takes all that has changed since the last check for the call's own effect. */
export function noteCall(): void {
  latest = takeSnapshot(latest);
  pinned = null;
}

/** Records what the page changed by itself. Call this before any call, so that its effect hides no earlier change. */
export function notePause(): void {
  if (!latest) return;
  const [now, last] = [takeSnapshot(latest), gaps.at(-1)];
  if (last?.[1] === latest) last[1] = now;
  else gaps.push([latest, now]);
  latest = now;
}

/** Finds the control in a snapshot. If it did not exist then, the one it replaced or its nearest ancestor stands in. */
function momentOf(snapshot: Snapshot, control: Element | null): Moment {
  const candidates = control ? [control, formerSelf(control), ...lineage(control)] : [];
  const then = candidates.find((each) => each && snapshot.places.has(each)) ?? null;
  return { snapshot, control: then, hasTwin: !!control && listedAs(control)?.isTwin === true };
}

/** Finds the first change in any gap. A row that has moved to another row's element is compared with its own past. */
function firstChange<Found>(
  control: Element | null,
  compare: (was: Moment, now: Moment) => Found | null,
): Found | null {
  const former = control && formerSelf(control);
  for (const [from, to] of gaps.filter((gap) => !isUnchanged(gap))) {
    const [was, now] = [momentOf(from, control), momentOf(to, control)];
    const change = compare(was, now);
    if (change && !(former && from.places.has(former) && !compare({ ...was, control: former }, now))) return change;
  }
  return null;
}

function isUnchanged([from, to]: [Snapshot, Snapshot]): boolean {
  return from.lines === to.lines && from.values.entries().every(([field, value]) => to.values.get(field) === value);
}

async function ticks(shape: string, since: Snapshot): Promise<boolean> {
  const textsIn = ({ lines }: Snapshot) => lines.flatMap(({ text }) => (shapeOf(text) === shape ? text : [])).join();
  for (const deadline = Date.now() + TICK_MS; Date.now() < deadline; await sleep(POLL_MS))
    if (textsIn(takeSnapshot(since)) !== textsIn(since)) return true;
  return false;
}

async function changeInGaps(control: Element | null): Promise<Change | null> {
  const live = { shapes: new Set<string>(), farNumbers: outdatedByNumbers.size >= MAX_FAR_NUMBERS };
  for (;;) {
    const change = firstChange(control, (was, now) => changeOfRecord(was, now, live));
    if (!change?.shape || !latest || !(await ticks(change.shape, latest))) {
      if (change?.isFarNumber && looked) outdatedByNumbers.add(looked.at);
      return change;
    }
    live.shapes.add(change.shape);
    notePause();
  }
}

/** Says why the point or the focus no longer reaches what it did, or null. Names are checked in `targets.ts`. */
function changeOfAim(spot: Spot, control: Element): string | null {
  const [from, to] = gaps.at(-1) ?? [];
  if ("focus" in spot) return from?.focus?.isConnected && from.focus !== to?.focus ? "the focus has moved" : null;
  if (!("point" in spot)) return null;
  const earlier = pinned?.spot === JSON.stringify(spot) ? pinned.control : control;
  pinned = { spot: JSON.stringify(spot), control };
  if (earlier !== control && earlier.isConnected) return "something else is at that point";
  return from?.scroll !== to?.scroll && !control.matches("a, button, input") ? "it has been scrolled" : null;
}

/** Says how the turn's own calls have opened another record, or null. What its typing brings about does not count. */
function changeSinceLook(control: Element | null): string | null {
  if (!looked || !latest) return null;
  const before = looked.values;
  const typed = [...latest.values].flatMap(([field, value]) => (value && value !== before.get(field) ? value : []));
  const [was, now] = [new URL(looked.address), new URL(latest.address)];
  const isFiltered = [now.searchParams, new URLSearchParams(now.hash.replace(/^#([^?]*\?)?/, ""))].some((query) =>
    query.values().some((value) => typed.includes(value)),
  );
  if (was.href !== now.href && !isFiltered) return MOVED;
  const isTyped = (text: string) => typed.some((value) => text.includes(value.trim()));
  return changeOfHeading(momentOf(looked, control), momentOf(latest, control), isTyped)?.reason ?? null;
}

function reached(spot: Spot | null): Element | null {
  const element = spot && resolve(spot);
  const control = element && controlAround(element).element;
  return control?.matches("html, body") ? null : control;
}

/** Whether the nearest address or id on the control, or around it, has changed. */
function refersElsewhere(control: Element): boolean {
  const referencesAt = ({ snapshot, control }: Moment) =>
    (control ? lineageIn(snapshot, control) : []).map((each) => snapshot.places.get(each)?.references).find(Boolean);
  return !!firstChange(control, (was, now) => (referencesAt(was) ?? referencesAt(now)) !== referencesAt(now));
}

/** Whether the control does the same whatever stands around it, as a plain link, a tab or a fold does. */
function actsOnNoRecord(control: Element): boolean {
  if (control.matches("summary, [role=tab]")) return true;
  if (!(control instanceof HTMLAnchorElement) || !control.protocol.startsWith("http")) return false;
  const path = control.pathname + control.search;
  if (path === location.pathname + location.search) return false;
  return /[/=]\d+([/&?]|$)/.test(path) || isPlainLink(control);
}

export function whyMoved(): string | null {
  return !latest || gaps.some(([from, to]) => from.address !== to.address) ? MOVED : null;
}

/**
 * Says how the page differs from the one that a call at this spot was made for, or null if it does not matter.
 * With `asSeen`, not even the turn's earlier calls may have led to another record.
 */
export async function whyChanged(spot: Spot | null, asSeen: boolean): Promise<string | null> {
  if (whyMoved()) return MOVED;
  const control = reached(spot);
  const aim = spot && changeOfAim(spot, control ?? document.documentElement);
  if (aim) return aim;
  if (control && refersElsewhere(control)) return "the control now stands for another address or record";
  if (control && actsOnNoRecord(control))
    return firstChange(control, (was, now) => changeOfHeading(was, now, () => false))?.reason ?? null;
  return (await changeInGaps(control))?.reason ?? (asSeen ? changeSinceLook(control) : null);
}
