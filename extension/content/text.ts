/** The page's text, a line for each block. */
import { clip, tidy } from "../internal";
import { MAX_TEXT } from "../protocol.gen";
import { boxedAround, lineage, nodesIn, parentOf } from "./dom";
import { isOutOfSight } from "./surfaces";

function linesWhere(wanted: (rect: DOMRect, holder: Element) => boolean): string {
  const lines: string[] = [];
  const range = document.createRange();
  let lastBlock: Element | undefined;
  let lastCell: Element | undefined;
  let length = 0;
  for (const node of nodesIn(document.body ?? document)) {
    if (node instanceof HTMLBRElement) lastBlock = undefined;
    if (!(node instanceof Text)) continue;
    range.selectNodeContents(node);
    const rect = range.getBoundingClientRect();
    const holder = rect.width ? parentOf(node) : null;
    if (!holder || (holder instanceof HTMLDetailsElement && !holder.open) || !wanted(rect, holder)) continue;
    if (!boxedAround(holder)?.checkVisibility({ checkOpacity: true, checkVisibilityCSS: true })) continue;
    const own = lineage(holder).find((each) => !/^(inline|contents)$/.test(getComputedStyle(each).display));
    // A table's row stays on one line, so that a value keeps its label and its neighbours.
    const cell = own instanceof HTMLTableCellElement ? own : undefined;
    const block = cell?.parentElement ?? own;
    const joint = cell === lastCell ? "" : " ; ";
    lines.push((block === lastBlock ? `${lines.pop()}${joint}` : "") + node.data);
    [lastBlock, lastCell] = [block, cell];
    length += tidy(node.data).length + 1;
    if (length > 2 * MAX_TEXT) break;
  }
  return lines.map(tidy).filter(Boolean).join("\n");
}

export function visibleText(): string {
  const text = linesWhere((rect, holder) => !isOutOfSight(holder, rect));
  return clip(text, MAX_TEXT);
}

/** Returns the page's whole text, or on a very long page as much as fits from the top of the view on. */
export function wholeText(): string {
  const all = linesWhere(() => true);
  if (all.length <= MAX_TEXT) return all;
  const rest = linesWhere((rect) => rect.bottom > 0);
  const more = rest.length > MAX_TEXT ? "\n(The page goes on. Scroll down and read again.)" : "";
  return `(From the top of the view on.)\n${clip(rest, MAX_TEXT)}${more}`;
}
