// @ts-check
// Bundles the extension into the Python package, which ships it.
import { copyFileSync } from "node:fs";
import { build } from "esbuild";

const outdir = "../backend/backseat_backend/extension_bundle";
await build({
  entryPoints: { background: "background/main.ts", content: "content/main.ts", panel: "panel/main.tsx" },
  bundle: true,
  target: "chrome125",
  outdir,
});
copyFileSync("panel/panel.html", `${outdir}/panel.html`);
copyFileSync("panel/panel.css", `${outdir}/panel.css`);
copyFileSync("icon.png", `${outdir}/icon.png`);
// Last, because its time stamp marks the bundle as complete.
copyFileSync("manifest.json", `${outdir}/manifest.json`);
