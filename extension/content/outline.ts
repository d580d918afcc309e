/** The page's skeleton: its texts and listed elements with their ancestors. Routines find rows and answers in it. */
import { clip, tidy } from "../internal";
import { MAX_NODES, type Observation } from "../protocol.gen";
import { focused, lineage, nodesIn, parentOf, showsText } from "./dom";
import { isTextBox } from "./fields";
import { isSecret } from "./secrets";

const MAX_TEXTS = 1500;
const MAX_NODE_TEXT = 500;
const MAX_CLASSES = 6;
const MAX_COLUMNS = 50;
const CELLS = "td, th, [role=cell], [role=gridcell], [role=columnheader], [role=rowheader]";

type Outline = Pick<Observation, "outline" | "selection"> & { indexOf: Map<Node, number> };

function selectorOf(element: Element): string {
  const word = (text: string) => text.replace(/[#.[\]\s]/g, "_").slice(0, 60);
  const [id, role] = ["id", "role"].map((name) => Element.prototype.getAttribute.call(element, name));
  const classes = [...element.classList].slice(0, MAX_CLASSES).map((each) => `.${word(each)}`);
  return `${element.localName}${id ? `#${word(id)}` : ""}${classes.join("")}${role ? `[${word(role)}]` : ""}`;
}

/** Picks the texts to keep when there are too many: those with a wanted word, then those nearest the view. */
function foremost(texts: Text[], wanted: string[]): Set<Text> {
  if (texts.length <= MAX_TEXTS) return new Set(texts);
  const words = new Set(wanted);
  const ranked = texts.map((text) => {
    const shared = (text.data.toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? []).filter((word) => words.has(word));
    const distance = Math.abs((parentOf(text)?.getBoundingClientRect().top ?? 0) - innerHeight / 2);
    return { text, rank: distance < innerHeight ? -1e12 : distance - 1e7 * new Set(shared).size };
  });
  ranked.sort((a, b) => a.rank - b.rank);
  return new Set(ranked.slice(0, MAX_TEXTS).map(({ text }) => text));
}

function selectionIn(indexOf: Map<Node, number>): Observation["selection"] {
  const [selection, field] = [getSelection(), focused()];
  const text = tidy(selection?.toString());
  if (!selection?.rangeCount || !text || (field && isSecret(field))) return null;
  const isInField = field && isTextBox(field) && field.selectionStart !== field.selectionEnd;
  const range = selection.getRangeAt(0);
  // A triple click also selects the start of the next block, so the texts that are really in the range decide.
  const covers = (node: Node) =>
    node instanceof Text && range.intersectsNode(node) && !(node === range.endContainer && range.endOffset === 0);
  const inside = isInField ? [] : [...indexOf.keys().filter(covers)];
  const holdsAll = (holder: Element) => inside.every((node) => lineage(parentOf(node)).some((each) => each === holder));
  const holder = isInField ? field : inside[0] && lineage(parentOf(inside[0])).find(holdsAll);
  const node = holder ? indexOf.get(holder) : undefined;
  return node === undefined ? null : { text: clip(text, 2000), node };
}

export function outlineOf(listed: Set<Element>, wanted: string[]): Outline {
  const all = [...nodesIn(document.body ?? document)];
  const shown = new Map<Element, boolean>();
  const isShown = (node: Node): node is Text => {
    const holder = node instanceof Text && /\S/.test(node.data) && parentOf(node);
    if (holder && !shown.has(holder)) shown.set(holder, showsText(holder));
    return !!holder && !!shown.get(holder);
  };
  const texts = foremost(all.filter(isShown), wanted);

  const outline: Observation["outline"] = [];
  const indexOf = new Map<Node, number>();
  const add = (node: Node | null, text = ""): number => {
    if (!node || node === document.documentElement) return -1;
    const known = indexOf.get(node);
    if (known !== undefined) return known;
    const parent = add(parentOf(node));
    // The empty cells before a cell say which column it is in.
    const before = node instanceof Element && node.matches(CELLS) ? node.previousElementSibling : null;
    if (before?.matches(CELLS) && (node.parentElement?.childElementCount ?? 0) <= MAX_COLUMNS) add(before);
    indexOf.set(node, outline.length);
    return outline.push([parent, node instanceof Element ? selectorOf(node) : "", text]) - 1;
  };
  let space = "";
  for (const node of all) {
    if (outline.length >= MAX_NODES) break;
    if (node instanceof Text && texts.has(node)) {
      add(node, clip(`${space}${node.data}`.replace(/\s+/g, " "), MAX_NODE_TEXT));
      space = "";
    } else if (node instanceof Text || node instanceof HTMLBRElement) space = " ";
    else if (listed.has(node as Element)) add(node);
  }
  return { outline, indexOf, selection: selectionIn(indexOf) };
}
