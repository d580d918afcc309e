/** The text that belongs to an element itself, and not to the controls inside it. */
import { lineage, nodesIn, parentOf } from "./dom";

const MAX_NODES = 300;

/** The texts and pictures that show inside the holder, outside anything that `isApart`. */
export function ownContent(holder: Element, isApart: (inner: Element) => boolean): IteratorObject<Node> {
  return nodesIn(holder)
    .take(MAX_NODES)
    .filter((node) => {
      if (!(node instanceof HTMLImageElement || (node instanceof Text && /[^\s\u200b]/.test(node.data)))) return false;
      const around = [...lineage(node instanceof Element ? node : parentOf(node))];
      const shown = around
        .find((each) => each.localName !== "slot")
        ?.checkVisibility({ checkVisibilityCSS: true, checkOpacity: true });
      return shown && !around.slice(0, around.indexOf(holder)).some(isApart);
    });
}

/** Returns the holder's text without that of its buttons, so that a row is not called "Delete" for having one. */
export function textBesideButtons(holder: HTMLElement): string {
  const buttons = "button, select, [role=button]";
  if (!holder.querySelector(buttons)) return holder.innerText;
  const texts = [...ownContent(holder, (inner) => inner.matches(buttons))].map((node) => node.textContent);
  return texts.join(" ").trim() || holder.innerText;
}
