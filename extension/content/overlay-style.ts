/** The overlay's style sheet. Its shadow root adopts it, which a page's Content-Security-Policy cannot block. */
export const OVERLAY_STYLE = `
:host {
  all: initial !important; display: block !important; position: fixed !important; inset: 0 !important;
  z-index: 2147483647 !important; pointer-events: none !important;
}
:host::backdrop, :host::before, :host::after { display: none !important; }
.layer { font: 14px/1.4 system-ui, sans-serif; color: light-dark(#1c1b29, #f5f5fa); color-scheme: light dark; }
.layer.unseen { opacity: 0; }
.mark {
  position: fixed; box-sizing: border-box; border: 3px solid #6d5ef7; border-radius: 6px;
  box-shadow: 0 0 0 2px #fff;
}
.mark span {
  position: absolute; min-width: 20px; border-radius: 10px;
  background: #4f46e5; color: #fff; font-size: 12px; font-weight: 700; line-height: 20px; text-align: center;
}
.bar {
  position: fixed; left: 50%; bottom: 16px; translate: -50% 0; box-sizing: border-box;
  width: min(680px, 100vw - 24px); padding: 12px 14px; border-radius: 12px; background: light-dark(#f4f3ff, #1c1b29);
  box-shadow: 0 0 0 2px #6d5ef7, 0 6px 28px #0006; pointer-events: auto;
  display: flex; flex-direction: column; gap: 8px; overflow: auto;
}
/* Where the bar must scroll, a warning comes first and the general hint last. */
.told { display: grid; min-height: 20px; overflow: auto; grid-auto-rows: max-content; }
.told > .heading, .told > .note { order: -1; }
.told > .usage { order: 1; }
.bar.top { top: 16px; bottom: auto; }
/* The buttons are at the window's edge, so that more or less text does not move them. */
.bar.top .answers { order: -1; }
.answers > :first-child { min-width: 104px; }
.bar.acting { pointer-events: none; opacity: 0.85; }
.heading { font-weight: 600; }
.hint { color: light-dark(#4b4968, #b9b7d0); font-size: 12px; white-space: pre-line; overflow-wrap: anywhere; }
.note {
  margin-top: 6px; padding: 6px 10px; border-left: 3px solid #fbbf24; background: #fbbf2422;
  max-height: 30vh; overflow: auto; overflow-wrap: anywhere; white-space: pre-wrap;
}
ol { margin: 4px 0; padding-left: 22px; max-height: 30vh; overflow: auto; overflow-wrap: anywhere; }
.row { display: flex; flex-wrap: wrap; gap: 8px; }
.stop { margin-left: auto; }
button, input, textarea { font: inherit; border: 1px solid light-dark(#8a87ad, #55527a); border-radius: 8px; padding: 6px 12px; color: inherit; }
button { background: light-dark(#fff, #2c2a40); cursor: pointer; white-space: nowrap; }
button.primary { background: #4f46e5; border-color: #4f46e5; color: #fff; font-weight: 600; }
button:disabled { opacity: 0.55; cursor: default; }
input, textarea { flex: 1; min-width: 0; background: light-dark(#fff, #12111c); }
input::placeholder { color: light-dark(#62607f, #a09ebb); }
.question { display: flex; flex-wrap: wrap; gap: 8px; margin: 6px 0; max-height: 50vh; overflow: auto; }
.question .sentence { flex: 100%; font-size: 15px; overflow-wrap: anywhere; white-space: pre-wrap; }
.question label { display: grid; flex: 1 1 180px; align-content: start; gap: 2px; font-size: 12px; }
.question input, .question textarea { font-size: 14px; outline-offset: -2px; resize: vertical; }
[hidden] { display: none !important; }
`;
