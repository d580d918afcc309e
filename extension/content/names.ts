/** Gives each element a name that a person would use, unique on its page. */
import { computeAccessibleName } from "dom-accessibility-api";
import { clip } from "../internal";
import { labelsOf, lineage, parentOf, tidy } from "./dom";
import { isField } from "./fields";

const MAX_NAME = 100;
const CONTROLS = "input, select, textarea, button, a[href]";

/** Text that stands just before a field and reads as its label, though the page never tied the two. */
function looseLabel(field: Element): string {
  for (const holder of [...lineage(field)].slice(0, 3)) {
    for (let node = holder.previousSibling; node; node = node.previousSibling) {
      if (node instanceof Element && (node.matches(CONTROLS) || node.querySelector(CONTROLS))) return "";
      const shown = node instanceof HTMLElement && node.checkVisibility() ? node.innerText : "";
      const text = tidy(node instanceof Text ? node.data : shown);
      if (text) return text.length <= 40 ? text.replace(/\s*:$/, "") : "";
    }
  }
  return "";
}

/** The text of the nearest ancestor that says more than the name does: usually the element's row. */
function rowText(element: Element, name: string): string {
  for (const holder of [...lineage(parentOf(element))].slice(0, 4)) {
    if (!(holder instanceof HTMLElement) || holder === document.body) break;
    const text = tidy(holder.innerText.replaceAll(name, " "));
    if (text) return clip(text, 40);
  }
  return "";
}

function plainName(element: Element, role: string, secrets: HTMLInputElement[]): string {
  let name = tidy(computeAccessibleName(element));
  // An accessible name takes in the values of the fields inside the element or its label.
  const sources = [element, ...labelsOf(element), ...(element.ariaLabelledByElements ?? [])];
  for (const secret of secrets) {
    const inside = secret !== element && sources.some((source) => source.contains(secret));
    if (inside && secret.value) name = tidy(name.replaceAll(tidy(secret.value), ""));
  }
  if (isField(element) || element instanceof HTMLSelectElement) {
    name ||= tidy(element.getAttribute("placeholder")) || looseLabel(element) || tidy(element.getAttribute("name"));
  } else if (element instanceof HTMLInputElement) {
    name ||= rowText(element, "\n");
  } else {
    name ||= tidy(element instanceof HTMLElement ? element.innerText : element.textContent);
  }
  return clip(name || role, MAX_NAME);
}

export function nameAll(roles: Map<Element, string>, secrets: HTMLInputElement[]): Map<string, Element> {
  const plain = [...roles].map(([element, role]) => ({ element, name: plainName(element, role, secrets) }));
  const twins = Map.groupBy(plain, ({ name }) => name);
  const named = new Map<string, Element>();
  for (const { element, name } of plain) {
    const group = twins.get(name) ?? [];
    let unique = name;
    if (group.length > 1) {
      const ownRow = !group.some((twin) => twin.element !== element && parentOf(twin.element) === parentOf(element));
      const row = ownRow ? rowText(element, name) : "";
      const stem = row ? `${name} (${row})` : name;
      unique = stem;
      for (let count = 2; named.has(unique) || (unique !== name && twins.has(unique)); count++) {
        unique = `${stem} (${count})`;
      }
    }
    named.set(unique, element);
  }
  return named;
}
