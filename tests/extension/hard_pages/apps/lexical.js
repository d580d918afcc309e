import { registerRichText } from "@lexical/rich-text";
import { $createParagraphNode, $createTextNode, $getRoot, createEditor } from "lexical";

const editor = createEditor({ onError: reportError });
editor.setRootElement(document.querySelector("#editor"));
registerRichText(editor);
editor.update(() => {
  for (const text of ["Old first", "Old second"]) {
    $getRoot().append($createParagraphNode().append($createTextNode(text)));
  }
});
window.content = () => editor.getEditorState().read(() => $getRoot().getTextContent());
