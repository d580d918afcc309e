import { createElement as h, useState } from "react";
import { createRoot } from "react-dom/client";

function Form() {
  const [state, setState] = useState({
    Name: "old",
    Note: "old\nlines",
    City: "old",
    Code: "OLD",
    Count: "7",
    Size: "S",
  });
  window.state = state;
  const field = (tag, label, props = {}, clean = (text) => text) =>
    h(tag, {
      "aria-label": label,
      value: state[label],
      onChange: (event) => setState({ ...state, [label]: clean(event.target.value) }),
      ...props,
    });
  return h(
    "div",
    null,
    field("input", "Name"),
    field("textarea", "Note"),
    field("input", "City"),
    field("input", "Code", {}, (text) => text.toUpperCase()),
    field("input", "Count", { type: "number" }),
    field("select", "Size", { children: ["S", "M"].map((size) => h("option", { key: size }, size)) }),
    field("input", "Day", { type: "date", value: state.Day ?? "2020-01-01" }),
    field("input", "Volume", { type: "range", value: state.Volume ?? "10" }),
    h("div", { onClick: () => window.hit("card") }, "Open card"),
  );
}

createRoot(document.querySelector("#root")).render(h(Form));
