/** Translates the names that models give keys into the fields of a key event. */
import { CallFailed } from "../internal";

const KEY_CODES: Record<string, number> = {
  Backspace: 8,
  Tab: 9,
  Enter: 13,
  Shift: 16,
  Control: 17,
  Alt: 18,
  Escape: 27,
  Space: 32,
  PageUp: 33,
  PageDown: 34,
  End: 35,
  Home: 36,
  ArrowLeft: 37,
  ArrowUp: 38,
  ArrowRight: 39,
  ArrowDown: 40,
  Insert: 45,
  Delete: 46,
  Meta: 91,
  ...Object.fromEntries(Array.from({ length: 12 }, (_, index) => [`F${index + 1}`, 112 + index])),
};
export const SHORTCUT_KEY = navigator.userAgent.includes("Macintosh") ? "Meta" : "Control";
const ALIASES = new Map([
  [" ", "Space"],
  ["return", "Enter"],
  ["esc", "Escape"],
  ["ctrl", "Control"],
  ["cmd", "Meta"],
  ["command", "Meta"],
  ["controlormeta", SHORTCUT_KEY],
  ["del", "Delete"],
]);
/** The punctuation keys, each without and with Shift. Masks and editors that go by the physical key need these. */
const PUNCTUATION: [characters: string, code: string, keyCode: number][] = [
  [";:", "Semicolon", 186],
  ["=+", "Equal", 187],
  [",<", "Comma", 188],
  ["-_", "Minus", 189],
  [".>", "Period", 190],
  ["/?", "Slash", 191],
];

export type Key = { key: string; code: string; windowsVirtualKeyCode: number; text?: string };

export function keyNamed(name: string): Key {
  const wanted = (ALIASES.get(name.toLowerCase()) ?? name).toLowerCase();
  const entry = Object.entries(KEY_CODES).find(([code]) => [wanted, `arrow${wanted}`].includes(code.toLowerCase()));
  if (entry) {
    const [code, windowsVirtualKeyCode] = entry;
    const text = { Enter: "\r", Space: " " }[code];
    return { key: code === "Space" ? " " : code, code, windowsVirtualKeyCode, text };
  }
  if ([...name].length !== 1 || /\p{Cc}/u.test(name)) throw new CallFailed(`there is no key called "${name}"`);
  const upper = name.toUpperCase();
  const plain = /^[A-Z]$/.test(upper) ? `Key${upper}` : /^\d$/.test(name) ? `Digit${name}` : "";
  const [, code = plain, keyCode = plain ? upper.charCodeAt(0) : 0] =
    PUNCTUATION.find(([characters]) => characters.includes(name)) ?? [];
  return { key: name, code, windowsVirtualKeyCode: keyCode, text: name };
}

/** The editing command of each shortcut. On macOS these are the system's, and reach the page only if named. */
const COMMANDS: Record<string, string> = {
  KeyA: "selectAll",
  ...(SHORTCUT_KEY === "Meta" && {
    KeyC: "copy",
    KeyX: "cut",
    KeyV: "paste",
    KeyZ: "undo",
    KeyY: "redo",
    "Shift+KeyZ": "redo",
    ArrowUp: "moveToBeginningOfDocument",
    ArrowDown: "moveToEndOfDocument",
  }),
};

export function commandOf({ code }: Key, withShift: boolean): string | undefined {
  return COMMANDS[withShift ? `Shift+${code}` : code];
}

/** On macOS, takes Control with an editing letter for Command. Models, and routines from other systems, mean that. */
export function withShortcutKey(keys: Key[]): Key[] {
  const edits = keys.some(({ code }) => code.startsWith("Key") && code in COMMANDS);
  const isFree = !keys.some(({ key }) => key === "Meta" || key === "Alt");
  return keys.map((each) => (edits && isFree && each.key === "Control" ? keyNamed(SHORTCUT_KEY) : each));
}
