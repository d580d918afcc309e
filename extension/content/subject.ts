/** Which of a page's texts and fields say what record a control acts on, and whether they have changed. */
import { clip } from "../internal";
import { isTicking } from "./changes";
import { AGE } from "./rows";
import { type Line, lineageIn, type Snapshot } from "./snapshot";

const DIALOGS = "dialog, [role$=dialog], .modal";
const UNITS = `${DIALOGS}, tr, li, article, [role=row], [role=listitem]`;
const HEADINGS = "h1, h2, h3, h4, h5, h6, [role=heading]";
const BUTTONS = "button, [role=button]";
const ASIDES =
  "nav, aside, body > footer, marquee, [role=navigation], [role=complementary], [role=banner], [role=contentinfo], " +
  "[role=status], [role=alert], [role=log], [role=timer], [role=marquee], [role=tooltip], [role=progressbar]";
/** What pages call such parts in an id or a class, where they give them no role. */
const ASIDE_NAMES =
  /(^|[\s_-])(ads?|advert|badge|banner|carousel|clock|count(er|down)?|flash|notifications?|promo|snackbar|ticker|timer|toasts?)$/i;
const MAX_ASIDE_TEXT = 300;
const TIME = /\b(\d{1,2}):(\d\d)(?::(\d\d))?(?:\.\d+)?/;
/** "3 unread" and "Inbox (3)", but not "Invoice 3". */
const COUNT = /^\d+(?= \p{Ll})|\(\d+\)/u;
/** The share of its other texts that must be replaced for a page to count as showing something else. */
const WHOLESALE = 1 / 3;

/** Where a text is: `heading` names the record, `near` is beside the control, `record` is the rest of their section. */
type Zone = "heading" | "near" | "record" | "rest" | "aside";
type Zoned = Line & { zone: Zone };
type Subject = { lines: Zoned[]; fields: Map<Element, string>; isDialog: boolean };

/** A snapshot with the control in it. Without a control, the whole document is the record. */
export type Moment = { snapshot: Snapshot; control: Element | null; hasTwin: boolean };
/** A difference. `shape` is set if only digits differ, so it may yet tick. A far number is not beside the control. */
export type Change = { reason: string; shape?: string; isFarNumber?: boolean };
/** What is known to change by itself: the texts of some shapes, and perhaps every number away from the control. */
type Live = { shapes: Set<string>; farNumbers: boolean };

export function shapeOf(text: string): string {
  return text.replace(/\d+/g, "0");
}

function levelOf(heading: Element): number {
  return Number(heading.ariaLevel ?? /\d/.exec(heading.localName)?.[0] ?? 2);
}

function isAside(element: Element): boolean {
  const isNamed = [element.getAttribute("id") ?? "", ...element.classList].some((name) => ASIDE_NAMES.test(name));
  return element.matches(ASIDES) || (isNamed && (element.textContent ?? "").length <= MAX_ASIDE_TEXT);
}

function subjectOf({ snapshot, control, hasTwin }: Moment): Subject {
  const own = control ? lineageIn(snapshot, control) : [];
  const position = (control && snapshot.places.get(control)?.position) ?? 0;
  const dialog = own.find((each) => each.matches(DIALOGS));
  // `depth` is how far up from the control the nearest common ancestor is.
  type Branch = { depth: number; heading?: Element; isAside: boolean };
  const branches = new Map<Element | null | undefined, Branch>(
    own.map((each, depth) => [each, { depth, isAside: false }]),
  );
  const branchOf = (element: Element | null | undefined): Branch => {
    if (!element) return { depth: own.length, isAside: false };
    let branch = branches.get(element);
    if (!branch) {
      const above = branchOf(snapshot.places.get(element)?.parent);
      const isInDialog = !!dialog && above.depth <= own.indexOf(dialog);
      branch = {
        depth: above.depth,
        heading: element.matches(HEADINGS) ? element : above.heading,
        isAside: above.isAside || element.matches(BUTTONS) || (!isInDialog && isAside(element)),
      };
      branches.set(element, branch);
    }
    return branch;
  };
  const all = snapshot.lines.map((line, index) => ({ ...line, ...branchOf(line.holder), index }));
  const said = all.filter(({ isAside, depth }) => !isAside && (!control || depth > 0));

  // The heading over the control, and those over that. A toolbar may come before them all.
  const titled = said.flatMap(({ heading, index, depth }) => (heading ? { heading, index, depth } : []));
  const over = titled.filter(({ index }) => index < position).toReversed();
  const headings = new Set<Element>();
  let level = Number.POSITIVE_INFINITY;
  for (const { heading } of over.length > 0 ? over : titled.slice(0, 1)) {
    if (levelOf(heading) < level) headings.add(heading);
    level = Math.min(level, levelOf(heading));
  }
  for (const { heading } of titled) if (levelOf(heading) === 1) headings.add(heading);

  const nearest = said.reduce((least, { depth }) => Math.min(least, depth), own.length);
  const isPage = own[nearest]?.matches("body, main, [role=main]") ?? true;
  const marked = own.findIndex((each, depth) => depth >= nearest && each.matches(UNITS));
  let unit = marked;
  if (dialog) unit = own.indexOf(dialog);
  else if (marked < 0 && hasTwin && !isPage) unit = nearest;
  const extent = unit >= 0 ? unit : (over[0]?.depth ?? own.length);
  const start = over[0]?.depth === extent && unit < 0 ? over[0].index : 0;
  const before = said.findLast(({ index }) => index < position)?.index ?? said[0]?.index ?? 0;
  const zoneOf = ({ heading, depth, index, isAside }: (typeof all)[number]): Zone => {
    if (isAside || (control && depth === 0)) return "aside";
    if (heading && headings.has(heading)) return "heading";
    if (depth > extent || index < start) return "rest";
    const isBeside = isPage ? index === before || (start > 0 && index < position) : depth === nearest;
    return dialog || (control && isBeside) ? "near" : "record";
  };

  const { form } = (control ?? {}) as { form?: unknown };
  const counts = (field: Element) => {
    const { depth, isAside } = branchOf(field);
    if (form instanceof HTMLFormElement && (field as { form?: unknown }).form === form) return true;
    return !isAside && !field.matches("[role=progressbar], [type=range]") && (unit < 0 || depth <= extent);
  };
  return {
    lines: all.map((line) => ({ text: line.text, holder: line.holder, zone: zoneOf(line) })),
    fields: new Map(snapshot.values.entries().filter(([field]) => counts(field))),
    isDialog: !!dialog,
  };
}

/** Returns the items of `some` that `others` lack, counting repeats. */
function without<Item>(some: Item[], others: Item[], keyOf: (item: Item) => string): Item[] {
  const left = new Map<string, number>();
  for (const key of others.map(keyOf)) left.set(key, (left.get(key) ?? 0) + 1);
  return some.filter((item) => {
    const count = left.get(keyOf(item)) ?? 0;
    left.set(keyOf(item), count - 1);
    return count <= 0;
  });
}

/** Whether the texts differ only by a time that has moved no further than time itself. */
function isClock(was: string, now: string, seconds: number): boolean {
  const [first, second] = [TIME.exec(was), TIME.exec(now)];
  if (!first || !second || was.replace(TIME, "") !== now.replace(TIME, "")) return false;
  const ticks = ([, hours, minutes, rest]: RegExpExecArray) =>
    (Number(hours) * 60 + Number(minutes)) * (rest ? 60 : 1) + Number(rest ?? 0);
  return Math.abs(ticks(first) - ticks(second)) <= seconds + 2;
}

function changeOfFields(was: Subject, now: Subject): Change | null {
  const filled = ({ fields }: Subject) => [...fields].filter(([, value]) => value);
  const keyOf = ([field, value]: [Element, string]) => `${field.getAttribute("name")}=${value}`;
  const isRewritten = was.fields.entries().some(([field, value]) => (now.fields.get(field) ?? value) !== value);
  const isNewlyChosen = ([field]: [Element, string]) => field.matches(":checked, [aria-checked], [aria-selected]");
  const differs =
    isRewritten ||
    without(filled(was), filled(now), keyOf).length > 0 ||
    without(filled(now), filled(was), keyOf).some(isNewlyChosen);
  return differs ? { reason: "a field or a selection holds something else" } : null;
}

function told(gone: Zoned | undefined, came: Zoned | undefined): Change {
  const [was, now] = [gone, came].map((line) => line && `“${clip(line.text, 60)}”`);
  const reason = was && now ? `it says ${now} where it said ${was}` : was ? `${was} has gone` : `it now says ${now}`;
  const mayTick = gone && came && gone.zone !== "heading" && shapeOf(gone.text) === shapeOf(came.text);
  return { reason, shape: mayTick ? shapeOf(came.text) : undefined, isFarNumber: mayTick && gone.zone === "record" };
}

/** Lists the lines of those zones that have gone and come, without the clocks and the counters. */
function compare(was: Subject, now: Subject, zones: Zone[], seconds: number, live: Live) {
  const keyOf = ({ text }: Zoned) => text.replace(AGE, "");
  const isLive = ({ zone, holder, text }: Zoned) =>
    zone !== "heading" && (live.shapes.has(shapeOf(text)) || (zone !== "near" && isTicking(holder)));
  const linesOf = ({ lines }: Subject) => lines.filter((line) => zones.includes(line.zone) && !isLive(line));
  const [old, fresh] = [linesOf(was), linesOf(now)];
  const came = without(fresh, old, keyOf);
  const gone = without(old, fresh, keyOf).filter(({ text, zone }) => {
    const isSame = (line: Zoned) =>
      isClock(text, line.text, seconds) ||
      (zone === "record" && text.replace(COUNT, "") === line.text.replace(COUNT, "")) ||
      (zone === "heading" && text.replace(/\(\d+\)/, "") === line.text.replace(/\(\d+\)/, "")) ||
      ((zone === "rest" || (zone === "record" && live.farNumbers)) && shapeOf(text) === shapeOf(line.text));
    const index = came.findIndex(isSame);
    if (index >= 0) came.splice(index, 1);
    return index < 0;
  });
  return { gone, came, total: old.length };
}

/** Says how the control's record has changed, or null. What only comes or only goes, such as a banner, is no change. */
export function changeOfRecord(earlier: Moment, later: Moment, live: Live): Change | null {
  const [was, now] = [subjectOf(earlier), subjectOf(later)];
  const seconds = (later.snapshot.at - earlier.snapshot.at) / 1000;
  const { gone, came } = compare(was, now, ["heading", "near", "record"], seconds, live);
  const lost = gone.find(({ zone }) => zone === "heading") ?? gone.find(({ zone }) => zone === "near") ?? gone[0];
  if (lost?.zone === "heading" || (lost && came[0]) || (was.isDialog && (lost || came[0]))) {
    const isLike = ({ text }: Zoned) => shapeOf(text) === shapeOf(lost?.text ?? "");
    return told(lost, came.find(isLike) ?? came.find(({ zone }) => zone === lost?.zone) ?? came[0]);
  }
  const rest = compare(was, now, ["rest"], seconds, live);
  const replaced = Math.min(rest.gone.length, rest.came.length);
  if (replaced > 1 && replaced >= WHOLESALE * rest.total) return told(rest.gone[0], rest.came[0]);
  return changeOfFields(was, now);
}

/** Compares only the headings. `isTyped` tells the agent's own words, on a page that it has worked on. */
export function changeOfHeading(earlier: Moment, later: Moment, isTyped: (text: string) => boolean): Change | null {
  const seconds = (later.snapshot.at - earlier.snapshot.at) / 1000;
  const live = { shapes: new Set<string>(), farNumbers: false };
  const { gone, came } = compare(subjectOf(earlier), subjectOf(later), ["heading"], seconds, live);
  const [other] = came.filter(({ text }) => !isTyped(text));
  return gone[0] && other ? told(gone[0], other) : null;
}
