/** Reads the page: everything in an observation that is not the browser's to know. */
import { clip } from "../internal";
import { MAX_TEXT, type Observation } from "../protocol.gen";
import { inViewport, lineage, parentOf, tidy, walk } from "./dom";
import { listElements } from "./elements";

function visibleText(): string {
  const lines: string[] = [];
  const range = document.createRange();
  let lastBlock: Element | undefined;
  for (const node of walk(document.body ?? document)) {
    if (node instanceof HTMLBRElement) lastBlock = undefined;
    if (!(node instanceof Text)) continue;
    const holder = parentOf(node);
    range.selectNodeContents(node);
    const rect = range.getBoundingClientRect();
    if (!rect.width || !inViewport(rect)) continue;
    if (!holder?.checkVisibility({ checkOpacity: true, checkVisibilityCSS: true })) continue;
    const block = [...lineage(holder)].find((element) => getComputedStyle(element).display !== "inline");
    lines.push((block === lastBlock ? (lines.pop() ?? "") : "") + node.data);
    lastBlock = block;
  }
  return clip(lines.map(tidy).filter(Boolean).join("\n"), MAX_TEXT);
}

export type Reading = { observation: Observation; named: Map<string, Element> };

export function readPage(): Reading {
  const { named, elements, omitted } = listElements();
  const observation: Observation = {
    url: location.href,
    title: clip(document.title, 300),
    tabs: [],
    viewport: { x: 0, y: 0, width: innerWidth, height: innerHeight },
    elements,
    omitted_elements: omitted,
    text: visibleText(),
    dialog: null,
  };
  return { observation, named };
}

/** Changes whenever the page's address or text does. */
export function fingerprint(): number {
  const text = location.href + [...walk(document)].length + (document.body?.innerText ?? "");
  let hash = 0;
  for (let index = 0; index < text.length; index++) hash = (Math.imul(hash, 31) + text.charCodeAt(index)) | 0;
  return hash;
}
