// Describes the controls that a showing uses, and changes them on later pages. It knows no application.
(() => {
  const FIELDS = "input:not([type=submit], [type=button], [type=reset], [type=hidden]), textarea, select";
  const CONTROLS = "a, button, input, textarea, select, summary, label, [role=button], [role=tab], [role=menuitem]";
  const ROWS = "tr, li, article, [role=row], [role=listitem]";
  const EDITORS = "[contenteditable], [role=textbox]";

  const tidy = (text) => (text ?? "").replace(/\s+/g, " ").trim();
  const shapeOf = (element) => `${element.localName}.${element.classList[0] ?? ""}`;
  const labelOf = (element) => (element.matches(FIELDS) ? element.labels?.[0] : element);

  function textNodesIn(element) {
    const nodes = [];
    const walker = element && document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    while (walker?.nextNode())
      if (!walker.currentNode.parentElement.closest("select, textarea, svg, style")) nodes.push(walker.currentNode);
    return nodes;
  }

  /** Without numbers, since a count beside a label changes. */
  function wordsOf(element) {
    const shown = textNodesIn(labelOf(element)).map((node) => node.data);
    const caption = element.matches("input") && !element.matches(FIELDS) ? element.value : shown.join(" ");
    const texts = [caption, ...["aria-label", "placeholder", "title"].map((name) => element.getAttribute(name))];
    return texts.map((text) => tidy(text?.replace(/\d+/g, ""))).find(Boolean) ?? "";
  }

  function kindOf(element) {
    if (element.matches(FIELDS)) return "field";
    if (element.matches("button, input") && element.type === "submit" && element.closest("form")) return "submit";
    return element.matches("a[href]:not([href^='#'], [href^=javascript])") ? "link" : "button";
  }

  /** The like siblings of an element, itself included. A table's heading is none. */
  function peersOf(row) {
    const isLike = (each) => (row.matches(ROWS) ? each.localName === row.localName : shapeOf(each) === shapeOf(row));
    const isHeading = (each) => each.matches("tr") && !each.querySelector("td, a");
    return [...(row.parentElement?.children ?? [])].filter((each) => isLike(each) && !isHeading(each));
  }

  /** The nearest ancestor that is one of several entries of a list, and not a line of a form. */
  function rowAround(element) {
    for (let row = element; row && row !== document.body; row = row.parentElement) {
      if (row.querySelector("textarea, select, input[type=text], input[type=email]")) return null;
      const isEntry = row.matches(ROWS) || (row.matches("a[class], div[class]") && !row.closest(ROWS));
      if (isEntry && peersOf(row).length > (row.matches(ROWS) ? 1 : 2)) return row;
    }
    return null;
  }

  const listOf = (row) => `${shapeOf(row.parentElement)} ${row.matches(ROWS) ? row.localName : shapeOf(row)}`;

  function describe(target, values) {
    const around = target.closest(CONTROLS);
    const element = around?.control ?? around ?? target;
    const holdsValue = (text) => values.some((value) => text.toLowerCase().includes(value.toLowerCase()));
    const isValue = (text) => holdsValue(text) || values.some((value) => text.length > 2 && value.includes(text));
    const [words, row] = [wordsOf(element), element.closest(EDITORS) ? null : rowAround(element)];
    const isRecord = !!row && holdsValue(tidy(row.textContent));
    const isFixed = !!around && /\p{L}{2}/u.test(words) && words.length < 60 && !isValue(words);
    return {
      tag: element.localName,
      kind: kindOf(element),
      words: isFixed && !holdsValue(tidy(labelOf(element)?.textContent)) ? words : "",
      parent: shapeOf(element.parentElement),
      rows: row && (isRecord || (isFixed && kindOf(element) === "link")) ? listOf(row) : "",
      is_in_record: isRecord,
    };
  }

  const findAll = (control) =>
    [...document.querySelectorAll(control.tag)].filter((each) => wordsOf(each) === control.words);

  function rename({ control, old, replacement }) {
    const reword = (text) => text.replace(new RegExp(`(?<!\\p{L})${old}(?!\\p{L})`, "u"), replacement);
    return findAll(control).filter((element) => {
      const node = textNodesIn(labelOf(element)).find((each) => reword(each.data) !== each.data);
      if (node) node.data = reword(node.data);
      for (const name of ["aria-label", "placeholder", "title"])
        if (element.hasAttribute(name)) element.setAttribute(name, reword(element.getAttribute(name)));
      if (element.matches("input") && !element.matches(FIELDS)) {
        const [sent, shown] = [element.value, reword(element.value)];
        element.value = shown;
        // Its caption is also sent, and the server must get the one that it knows.
        element.form?.addEventListener("formdata", ({ formData }) => {
          if (formData.get(element.name) === shown) formData.set(element.name, sent);
        });
      }
      return wordsOf(element) !== control.words;
    }).length;
  }

  const moves = new Map();
  /** To the other end of its form or of its surroundings, in a wrapper of its own. */
  function move({ control }, seen) {
    for (const [mark, wrapper] of moves) if (!mark.isConnected && moves.delete(mark)) wrapper.remove(); // drawn afresh
    const found = findAll(control).filter((each) => !seen.has(each) && shapeOf(each.parentElement) === control.parent);
    for (const element of found) {
      const label = labelOf(element) ?? element;
      const parts = label.contains(element) ? [label] : [label, element];
      const parent = parts[0].parentElement;
      const around = control.kind === "link" ? (parent.closest("table, ul, ol") ?? parent).parentElement : parent;
      const holder = element.closest("form") ?? around;
      const shown = [...holder.querySelectorAll(CONTROLS)].filter((each) => each.type !== "hidden");
      const isEarly = shown.indexOf(element) < (shown.length - 1) / 2;
      const [mark, wrapper] = [new Comment(), document.createElement("div")];
      element.before(mark);
      wrapper.append(...parts);
      holder[isEarly ? "append" : "prepend"](wrapper);
      moves.set(mark, wrapper);
      seen.add(element);
    }
    return found.length;
  }

  function addBanner(_change, seen) {
    if (window !== top || seen.has(document.body)) return 0;
    const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
    const banner = make("div", { textContent: "Maintenance is planned for Sunday from 02:00 to 04:00. " });
    banner.style.cssText = "padding: 24px; background: #fef3c7; color: #000; flex: none; grid-column: 1 / -1";
    const dismiss = make("button", { type: "button", textContent: "Got it", onclick: () => banner.remove() });
    banner.append(make("a", { href: "#maintenance", textContent: "Read more" }), " ", dismiss);
    document.body.prepend(banner);
    seen.add(document.body);
    return 1;
  }

  function reverseRows({ lists }, seen) {
    let count = 0;
    for (const row of document.querySelectorAll(`${ROWS}, a[class], div[class]`)) {
      if (seen.has(row) || !lists.includes(listOf(row))) continue;
      const peers = peersOf(row);
      for (const each of [row, ...peers]) seen.add(each);
      if (peers.length < 2) continue;
      const mark = new Comment();
      peers[0].before(mark);
      mark.replaceWith(...peers.reverse());
      count += 1;
    }
    return count;
  }

  /** Applies the changes once the page is parsed, and again to whatever its scripts draw later. */
  function apply(changes, report) {
    const ways = { rename, move, banner: addBanner, rows: reverseRows };
    const seen = changes.map(() => new WeakSet());
    const observer = new MutationObserver(applyAll);
    function applyAll() {
      changes.forEach((change, index) => ways[change.way](change, seen[index]) && report(change.way));
      observer.takeRecords();
    }
    addEventListener("DOMContentLoaded", () => {
      applyAll();
      observer.observe(document.body, { subtree: true, childList: true });
    });
  }

  return { describe, apply };
})();
