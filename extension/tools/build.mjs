// @ts-check
// Bundles the extension into the Python package, which ships it.
import { copyFileSync } from "node:fs";
import { build } from "esbuild";

const PAGES = ["panel", "dashboard"];
const outdir = "../backend/backseat_backend/extension_bundle";
await build({
  entryPoints: [
    ...["background", "content"].map((out) => ({ in: `${out}/main.ts`, out })),
    ...PAGES.flatMap((out) => [`${out}/main.tsx`, `${out}/${out}.css`].map((file) => ({ in: file, out }))),
  ],
  bundle: true,
  target: "chrome125",
  outdir,
});
for (const page of PAGES) copyFileSync(`${page}/${page}.html`, `${outdir}/${page}.html`);
copyFileSync("icon.png", `${outdir}/icon.png`);
// Last, because its time stamp marks the bundle as complete.
copyFileSync("manifest.json", `${outdir}/manifest.json`);
