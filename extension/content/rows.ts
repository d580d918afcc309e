/** The row that tells one of several like-named elements from the others. */
import { clip, tidy } from "../internal";
import { isTicking } from "./changes";
import { lineage, nodesIn, parentOf } from "./dom";
import { revealOf } from "./hovers";

const MAX_DEPTH = 8;
const MAX_ROW_TEXT = 600;
const MAX_PIECES = 30;
const MAX_LABEL = 40;
const HIGHLIGHT = "mark, :is(span, em, strong, b):is([class*=highlight i], [class*=search i], [class*=match i])";
/** Matches ages such as "5 min ago". They are ignored, since a row is the same row when it has grown older. */
export const AGE =
  /\b(less than |about )?(\d+ ?|an? |a few )(s|m|h|sec|second|min|minute|hour)s? ago\b|\bjust now\b|^now$/gi;

/** A row's place: `depth` ancestors up, then siblings `from` to `to`. Being relative, it fits a re-rendered copy. */
export type Row = { depth: number; from: number; to: number };

export function holderOf(element: Element, depth: number): Element | undefined {
  return lineage(element).drop(depth).next().value;
}

function siblings(node: Node, step: -1 | 1, goOn: (sibling: Node, count: number) => boolean): Node[] {
  const found: Node[] = [];
  const next = (from: Node) => (step < 0 ? from.previousSibling : from.nextSibling);
  for (let sibling = next(node); sibling && goOn(sibling, found.length); sibling = next(sibling)) found.push(sibling);
  return found;
}

function textOf(node: Node): string {
  if (node instanceof HTMLImageElement) return node.alt;
  // The attribute, which typing does not change.
  if (node instanceof HTMLInputElement) return node.type === "text" && !node.autocomplete ? node.defaultValue : "";
  const parent = node instanceof Text ? parentOf(node) : null;
  if (!parent || parent.localName === "option") return "";
  return parent.localName === "slot" || parent.checkVisibility() ? (node.textContent ?? "") : "";
}

/** Joins a text that highlights have split. Alone, the marked words would be dropped as common to all rows. */
function* textsOf(nodes: Iterable<Node>): Generator<string> {
  let [text, last, wasMarked] = ["", null as Node | null, false];
  for (const node of nodes) {
    const own = textOf(node);
    if (!own) continue;
    const parent = node.parentElement;
    const mark = parent?.childElementCount === 0 && parent.matches(HIGHLIGHT) ? parent : null;
    const goesOn = (mark || wasMarked) && (mark ?? node).previousSibling === last;
    if (!goesOn) yield text;
    [text, last, wasMarked] = [goesOn ? text + own : own, mark ?? node, !!mark];
  }
  yield text;
}

/** The row's texts, one for each text node, picture or plain field, without the element's own. */
export function piecesOf(element: Element, { depth, from, to }: Row): string[] {
  const holder = holderOf(element, depth);
  if (!holder) return [];
  const before = siblings(holder, -1, (_, count) => count < -from).reverse();
  const nodes = [...before, holder, ...siblings(holder, 1, (_, count) => count < to)].values();
  const isHovered = holder.matches(":hover");
  const cameWithHover = (node: Node) => {
    const part = isHovered && revealOf(node instanceof Element ? node : (parentOf(node) ?? holder))?.part;
    return part && part !== holder && holder.contains(part);
  };
  const shown = nodes
    .filter((node) => !(node instanceof HTMLButtonElement))
    .flatMap((node) => [node, ...nodesIn(node).take(10 * MAX_PIECES)])
    .filter((node) => !element.contains(node) && !isTicking(node.parentNode))
    .filter((node) => !((node instanceof Text || node instanceof HTMLImageElement) && cameWithHover(node)));
  return [...new Set(textsOf(shown).map(tidy).filter(Boolean).take(MAX_PIECES))];
}

function rectOf(node: Node): DOMRect {
  const range = document.createRange();
  range.selectNode(node);
  return range.getBoundingClientRect();
}

/** Finds a row that has no wrapper: the siblings on the element's line, or else those since the last twin. */
function flatRow(holder: Element, depth: number, taken: (node: Node) => boolean): Row {
  const { top, bottom } = holder.getBoundingClientRect();
  const isFree = (node: Node, count: number) => count < 12 && !taken(node);
  const [before, after] = [siblings(holder, -1, isFree), siblings(holder, 1, isFree)];
  const onLine = (node: Node) =>
    !!node.textContent?.trim() && rectOf(node).top < bottom - 2 && rectOf(node).bottom > top + 2;
  const [from, to] = [-1 - before.findLastIndex(onLine), 1 + after.findLastIndex(onLine)];
  if (from < 0) return { depth, from, to: 0 };
  return to > 0 ? { depth, from: 0, to } : { depth, from: -before.length, to: 0 };
}

/** Clips the labels. Where two would be cut to the same text, it first drops the words with which both begin. */
function shorten(texts: string[]): string[] {
  let labels = texts;
  for (let round = 0; round < 3; round++) {
    const groups = Map.groupBy(new Set(labels), (label) => clip(label, MAX_LABEL));
    labels = labels.map((label) => {
      const rivals = (groups.get(clip(label, MAX_LABEL)) ?? []).map((each) => each.split(" "));
      const words = label.split(" ");
      const differs = words.findIndex((word, index) => rivals.some((rival) => rival[index] !== word));
      return differs > 1 ? `…${words.slice(differs - 1).join(" ")}` : label;
    });
  }
  return labels.map((label) => clip(label, MAX_LABEL));
}

/** Finds each twin's row, and a short label from what that row says and the others do not. */
export function tellApart(twins: Element[]): { row: Row; label: string }[] {
  const inside = new Map<Node, number>();
  for (const holder of twins.flatMap((twin) => [...lineage(twin)])) inside.set(holder, (inside.get(holder) ?? 0) + 1);
  const distinct = (rows: Row[]) => {
    const all = twins.map((twin, index) => piecesOf(twin, rows[index] as Row));
    const common = new Set(all[0]?.filter((piece) => all.every((pieces) => pieces.includes(piece))));
    return all.map((pieces) => pieces.filter((piece) => !common.has(piece)).join(" "));
  };
  const isOwn = (holder: Element) => inside.get(holder) === 1 && tidy(holder.textContent).length <= MAX_ROW_TEXT;
  const depths = twins.map((twin) => Math.max([...lineage(twin).take(MAX_DEPTH)].findLastIndex(isOwn), 0));
  let rows = depths.map((depth, index) => {
    // A row with a long text is still the row.
    const next = holderOf(twins[index] as Element, depth + 1);
    return { depth: next && inside.get(next) === 1 ? depth + 1 : depth, from: 0, to: 0 };
  });
  let texts = distinct(rows);
  if (!texts.some(Boolean)) {
    rows = rows.map(({ depth }, index) =>
      flatRow(holderOf(twins[index] as Element, depth) as Element, depth, (node) => inside.has(node)),
    );
    texts = distinct(rows);
  }
  return shorten(texts).map((label, index) => ({ row: rows[index] as Row, label }));
}

/** Picks the texts that say which row this is. A count, a price or a status that others share does not. */
export function anchorsOf(pieces: string[], otherRows: string[][]): string[] {
  const shared = new Set(otherRows.flat());
  const own = pieces.filter((piece) => !shared.has(piece));
  const first = own.find((piece) => /\p{L}/u.test(piece)) ?? own[0];
  return own.filter((piece) => piece === first || !/\d/.test(piece));
}

/** The row of an element that has no twin, if the markup gives it one. */
export function markedRow(element: Element): Row | null {
  const depth = [...lineage(element).take(MAX_DEPTH)].findIndex((holder) =>
    holder.matches("tr, li, [role=row], [role=listitem]"),
  );
  return depth > 0 ? { depth, from: 0, to: 0 } : null;
}
