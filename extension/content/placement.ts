/** Finds a place for the overlay's bar where it covers none of the marks. */
import type { Box } from "../protocol.gen";

const EDGE = 16;
/** Around a mark: its outline, its number, and the bar's own shadow. */
const CLEARANCE = 20;
const NARROW = 300;

export type Place = { left: number; width: number; top: number; bottom: number; isAtTop: boolean };
type Size = { width: number; height: number };

/** Returns the stretches from top to bottom of the window in which a column meets no mark. */
function gapsIn(left: number, width: number, marks: Box[], height: number): Place[] {
  const met = marks.filter((each) => each.x - CLEARANCE < left + width && each.x + each.width + CLEARANCE > left);
  const gaps: Place[] = [];
  let top = EDGE;
  for (const mark of [...met.toSorted((a, b) => a.y - b.y), { y: Number.POSITIVE_INFINITY, height: 0 }]) {
    const bottom = Math.min(mark.y - CLEARANCE, height - EDGE);
    if (bottom > top) gaps.push({ left, width, top, bottom, isAtTop: false });
    top = Math.max(top, mark.y + mark.height + CLEARANCE);
  }
  return gaps;
}

/**
 * Prefers the window's bottom or top edge at full width, then a narrower bar at a side, then a gap between marks. If
 * the bar fits nowhere, it gets the largest free stretch and scrolls. Null means that the marks fill the window.
 */
export function placeBar(
  marks: Box[],
  view: Size,
  usualWidth: number,
  heightAt: (width: number) => number,
  prefersTop: boolean,
): Place | null {
  const narrow = Math.min(NARROW, usualWidth);
  const columns: [left: number, width: number][] = [
    [(view.width - usualWidth) / 2, usualWidth],
    [view.width - narrow - EDGE, narrow],
    [EDGE, narrow],
  ];
  const gaps = columns.map(([left, width]) => gapsIn(left, width, marks, view.height));
  const atEdges = gaps.flatMap((column) => {
    const low = column.filter(({ bottom }) => bottom === view.height - EDGE);
    const high = column.filter(({ top }) => top === EDGE).map((gap) => ({ ...gap, isAtTop: true }));
    return prefersTop ? [...high, ...low] : [...low, ...high];
  });
  const all = [...atEdges, ...gaps.flat()];
  const shareShown = ({ top, bottom, width }: Place) => (bottom - top) / heightAt(width);
  return all.find((each) => shareShown(each) >= 1) ?? all.toSorted((a, b) => shareShown(b) - shareShown(a))[0] ?? null;
}
