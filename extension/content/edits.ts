/** Describes a change to a text as the edit that a person would say they made. */
import type { Write } from "../protocol.gen";

export type Edit = Pick<Write, "message" | "insert" | "passage">;

/** A value of one line up to this length is a thing to replace, and no document. */
const SHORT = 80;
const SPACE = /\s/;
/** Matches the scripts that put no space between words, where each character is taken for a word. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;

/** Where the passage begins, each time that it occurs. Occurrences may overlap. */
export function occurrences(text: string, passage: string): number[] {
  const found: number[] = [];
  for (let at = passage ? text.indexOf(passage) : -1; at >= 0; at = text.indexOf(passage, at + 1)) found.push(at);
  return found;
}

/** How many characters both texts begin with, and how many of the rest they end with. No surrogate pair is split. */
export function sharedEnds(old: string, now: string): [head: number, tail: number] {
  const shortest = Math.min(old.length, now.length);
  let [head, tail] = [0, 0];
  while (head < shortest && old[head] === now[head]) head++;
  if (/[\ud800-\udbff]/.test(old[head - 1] ?? "")) head--;
  while (head + tail < shortest && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  if (tail > 0 && /[\udc00-\udfff]/.test(old.at(-tail) ?? "")) tail--;
  return [head, tail];
}

export function editBetween(old: string, now: string): Edit {
  const whole = { message: now, insert: null, passage: null };
  if (!old.trim() || !now.trim()) return whole;
  if (now.startsWith(old)) return { ...whole, message: now.slice(old.length), insert: "end" };
  if (now.endsWith(old)) return { ...whole, message: now.slice(0, -old.length), insert: "start" };

  const [head, tail] = sharedEnds(old, now);
  let [from, to] = [head, old.length - tail];
  const joins = (text: string, at: number) =>
    at > 0 &&
    at < text.length &&
    [text[at - 1], text[at]].every((each = "") => !SPACE.test(each) && !UNSPACED.test(each));
  const toWordEdges = () => {
    while (joins(old, from) || joins(now, from)) from--;
    while (joins(old, to) || joins(now, now.length - old.length + to)) to++;
  };
  toWordEdges();
  if (old.length <= SHORT && !old.includes("\n") && 2 * (to - from) > old.length) return whole;

  const isUnique = () => {
    const passage = old.slice(from, to);
    return passage.trim() !== "" && old.indexOf(passage) === old.lastIndexOf(passage);
  };
  // Within its own line first, since other lines may change. The step grows, for texts that repeat.
  for (let round = 0; !isUnique() && to - from < old.length; round++) {
    const step = 1 + Math.floor((to - from) / 20);
    const [startsLine, endsLine] = [from === 0 || old[from - 1] === "\n", to === old.length || old[to] === "\n"];
    const goesLeft = startsLine === endsLine ? round % 2 === 0 : endsLine;
    if (from > 0 && (goesLeft || to === old.length)) {
      from = Math.max(from - step, 0);
      while (from > 0 && SPACE.test(old[from] ?? "")) from--;
    } else {
      to = Math.min(to + step, old.length);
      while (to < old.length && SPACE.test(old[to - 1] ?? "")) to++;
    }
    toWordEdges();
  }
  if (to - from === old.length) return whole;
  return { message: now.slice(from, now.length - old.length + to), insert: null, passage: old.slice(from, to) };
}
