/** Describes what a call would set off, for the backend's guard to judge. */
import { clip, tidy } from "../internal";
import type { Form, Hit } from "../protocol.gen";
import { closest, lineage } from "./dom";
import { isField, purposeOf, SUBMITTERS } from "./fields";
import { currentName, hintsOf, plainName } from "./names";
import { CARD } from "./secret-words";
import { secretFields } from "./secrets";
import { controlAround } from "./targets";

function formSentBy(element: Element): Form | null {
  const form = element instanceof HTMLInputElement || element instanceof HTMLButtonElement ? element.form : null;
  if (!form || element.matches("button[type=button], input[type=button], [type=reset]")) return null;
  // Through the prototype, since a field named "action" or "elements" hides the form's own property.
  const fields = [...(Reflect.get(HTMLFormElement.prototype, "elements", form) as HTMLFormControlsCollection)];
  const button = element.matches(SUBMITTERS) ? element : fields.find((each) => each.matches(SUBMITTERS));
  const setting = (name: string) =>
    button?.getAttribute(`form${name}`) ?? Element.prototype.getAttribute.call(form, name) ?? "";
  const override = fields.find((each) => each.matches("[name=_method]")) as HTMLInputElement | undefined;
  return {
    method: (override?.value || setting("method") || "get").toLowerCase(),
    action: URL.canParse(setting("action"), document.baseURI) ? new URL(setting("action"), document.baseURI).href : "",
    submit: button ? clip(`${plainName(button, "button", secretFields())} | ${hintsOf(button)}`, 500) : "",
    takes_card: fields.some((each) => isField(each) && CARD.test(purposeOf(each))),
  };
}

function fieldKind(element: Element): Hit["field"] {
  if (!isField(element)) return null;
  const searches = /search|\bq\b|query|filter|suche|recherch|buscar|搜索|検索/i.test(purposeOf(element));
  if (searches || closest(element, "search, [role=search], [role=searchbox]")) return "search";
  return element instanceof HTMLInputElement ? "line" : "text";
}

/** Its tag and its ancestors', and unless it is a row itself, which of its parent's controls it is. */
function likenessOf(element: Element): string {
  const kin = [...(element.parentElement?.children ?? [])].filter(({ localName }) => localName === element.localName);
  const place = element.matches("button, a, input") && kin.length <= 6 ? `:${kin.indexOf(element)}` : "";
  return [
    element.localName + place,
    ...lineage(element)
      .drop(1)
      .take(5)
      .map(({ localName }) => localName),
  ].join("<");
}

export function describeHit(aimedAt: Element | null): Hit {
  const { element, role, name } = controlAround(aimedAt ?? document.documentElement);
  const dialog = closest(element, "dialog, [role=dialog], [role=alertdialog], .modal");
  const isPage = element === document.body || element === document.documentElement;
  // The name as it is now, and without its row: a mail's subject must not make its "Archive" button look harmful.
  const plain = isPage
    ? ""
    : role === element.localName && !element.matches("button, select")
      ? name
      : currentName(element, role, secretFields());
  return {
    role,
    name: plain,
    hints: isPage ? "" : clip(hintsOf(element), 500),
    context: dialog instanceof HTMLElement ? clip(tidy(dialog.innerText), 500) : "",
    url: origin === "null" || /^https?:/.test(location.href) ? location.href : origin,
    language: closest(element, "[lang]")?.getAttribute("lang") ?? "",
    href: (closest(element, "a[href]") as HTMLAnchorElement | null)?.href?.toString() ?? null,
    field: fieldKind(element),
    form: formSentBy(element),
    likeness: likenessOf(element),
  };
}
