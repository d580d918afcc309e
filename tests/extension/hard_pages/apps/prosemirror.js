import { baseKeymap } from "prosemirror-commands";
import { keymap } from "prosemirror-keymap";
import { schema } from "prosemirror-schema-basic";
import { EditorState } from "prosemirror-state";
import { EditorView } from "prosemirror-view";

const paragraphs = ["Old first", "Old second"].map((text) => schema.node("paragraph", null, schema.text(text)));
const state = EditorState.create({ doc: schema.node("doc", null, paragraphs), plugins: [keymap(baseKeymap)] });
const view = new EditorView({ mount: document.querySelector("#editor") }, { state });
window.content = () => view.state.doc.textBetween(0, view.state.doc.content.size, "\n", "\n");
