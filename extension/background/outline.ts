/** Joins the outlines of a tab's frames into one. */
import type { Reading } from "../content/page";
import { MAX_NODES, type Observation } from "../protocol.gen";
import { MASK } from "../secrets";

type Outline = Observation["outline"];

/** Masks the texts that a secret runs through. A page may set a card number in four spans, and no one would match. */
function maskAcross(outline: Outline, secrets: RegExp): Outline {
  const whole = outline.map(([, , text]) => text).join("");
  const spans = [...whole.matchAll(secrets)].map(({ index, 0: found }) => [index, index + found.length] as const);
  let end = 0;
  return outline.map(([parent, selector, text]) => {
    const start = end;
    end += text.length;
    const isCut = spans.some(([from, to]) => from < end && to > start && (from < start || to > end));
    return [parent, selector, text && isCut ? MASK : text];
  });
}

export function joinOutlines(parts: { frameId: number; reading: Reading }[], secrets: RegExp) {
  const offsets = new Map<number, number>();
  const outline: Outline = [];
  const nodeOf = (frameId: number, node: number | null): number | null => {
    const index = node === null ? MAX_NODES : node + (offsets.get(frameId) ?? 0);
    return index < MAX_NODES ? index : null;
  };
  let selection: Observation["selection"] = null;
  for (const { frameId, reading } of parts) {
    // Until an upgraded extension is reloaded, a page may still hold the earlier script, which gives no outline.
    const { outline: own = [], selection: selected } = reading.observation;
    const offset = outline.length;
    offsets.set(frameId, offset);
    for (const [parent, selector, text] of own) outline.push([parent < 0 ? -1 : parent + offset, selector, text]);
    const node = nodeOf(frameId, selected?.node ?? null);
    if (selected && node !== null) selection ??= { ...selected, node };
  }
  return { outline: maskAcross(outline.slice(0, MAX_NODES), secrets), selection, nodeOf };
}
