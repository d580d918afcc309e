/** Finds the values of secret fields wherever else they turn up: in a page's text, in an address, in a title. */

export const MASK = "•••";
/** A shorter value would match by chance, and is only looked for as a whole value in an address. */
const MIN_LENGTH = 6;
/** A pasted key file may be longer than a regular expression can be, so it is looked for in pieces. */
const PIECE = /.{1,1000}/gs;

export function literally(text: string): string {
  return text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
}

function spellings(secret: string): string[] {
  const inForm = new URLSearchParams({ "": secret }).toString().slice(1);
  if (secret.length < MIN_LENGTH)
    return secret.length < 3 ? [] : [`(?<=[?&][^=&\\s]{1,64}=)${literally(inForm)}(?![^&#\\s])`];
  // Pages group a number's digits as they please.
  const digits = /^[\d -]+$/.test(secret) ? secret.replace(/\D/g, "") : "";
  if (digits.length >= MIN_LENGTH) return [[...digits].join("(?:[ +-]|%20)?")];
  // A page's text has its white space tidied, and a key or a phrase may run over several lines.
  const words = secret.trim().length < MIN_LENGTH ? [secret] : secret.trim().split(/\s+/);
  return [words.map(literally).join("\\s+"), ...[inForm, encodeURIComponent(secret.toWellFormed())].map(literally)];
}

/** Matches any of the secrets, or nothing if there are none. */
export function secretPattern(secrets: Iterable<string>): RegExp {
  const longestFirst = [...secrets].flatMap((secret) => secret.match(PIECE) ?? []).sort((a, b) => b.length - a.length);
  return new RegExp(longestFirst.flatMap(spellings).join("|") || "(?!)", "g");
}

/** Fields that hold the protocol's own words. A password such as "button" must not garble them. */
const STRUCTURAL = new Set(["role", "states", "kind", "obstacle", "result", "field", "method", "frames"]);

/** A copy with the secrets masked in every string. An address keeps its host, which the guard goes by. */
export function scrub<Value>(value: Value, pattern: RegExp): Value {
  if (typeof value === "string") {
    const origin = /^https?:\/\/[^/?#@\s]+(?=\/\S*$)/.exec(value)?.[0] ?? "";
    return (origin + value.slice(origin.length).replace(pattern, MASK)) as Value;
  }
  if (Array.isArray(value)) return value.map((each) => scrub(each, pattern)) as Value;
  if (value === null || typeof value !== "object") return value;
  const entries = Object.entries(value).map(([key, each]) => [key, STRUCTURAL.has(key) ? each : scrub(each, pattern)]);
  return Object.fromEntries(entries) as Value;
}
