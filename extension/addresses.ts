/** Takes passwords and tokens out of the addresses in a text: the same rules as in the backend's `addresses.py`. */

export const MASK = "•••";

/** Matches an address's user part, which with http may be a token. The last form is inside another address. */
const USER =
  /(https?:\/\/)[^\s/?#\\"<>]*@|(:\/\/)[^\s/?#\\"<>:]*:(?:[^\s/?#\\"<>]*@|(?!\d*…)[^\s/?#\\"<>]*(?=…))|(%3A%2F%2F)(?:(?!%2F|%3F|%23)[^\s/?#&])*%40/gi;
/** Matches a parameter's separator, name and equals sign. All are escaped in an address nested in another. */
const PARAMETER =
  /([?&#;]|%(?:25){0,2}(?:3F|26|23))((?:[\w.[\]-]|%(?:25){0,2}(?:5[BDF]|2[DE]|[46][1-9A-F]|[57][\dA])){1,64})(=|%(?:25){0,2}3D)/gi;
/** How many characters of a value are read to decide whether it is a secret. */
const TELLING_LENGTH = 100;

const SECRET_NAME =
  /(token|sectok|secret|passw(or)?[dt]|passphrase|passcode|pwd|jwt|bearer|credentials?|signature|assertion|nonce|verifier|authorization|csrf|xsrf|sess(ion)?key|(php|j|asp)sess(ion)?id|saml(response|art)|oobcode|(api|app|access|auth|secret|private|license|subscription|resource|rl)key|(auth|authorization|access|activation|confirmation|verification|verify|reset|login|invite|invitation)(code|key))(hash|confirm|confirmation|hint)?\d?$|^(pw|[th]?otp)$/;
const CURSOR_NAME = /(page|next|prev|skip|continuation)token$/;
const SWITCH = ["", "0", "1", "true", "false"];
/** Parameter names that hold a record's id as often as a secret, so the value decides. */
const DOUBTFUL_NAME =
  /(auth|sess(ion)?(id)?|sig|hmac)$|^(key|code|ticket|pass|invite|invitation|magic|sid|pin|tk|tok)$/;
const VAGUE_NAME = /^(t|k|h|s|state|hash|reset|verify|confirm|login)$/;
/** Matches harmless values: a short one, a number, an id such as PROJ-123, or a few words. */
const PLAIN =
  /^(.{0,7}|[\d.-]{1,12}|[A-Z]{1,10}[_-]?\d{1,8}|[A-Za-z][a-z]{0,13}(([_.+-]|%20)[A-Za-z][a-z]{0,13}){0,2})$/;
const RANDOM = /^(?=.*\d)(?=.*[a-z])(?=.*[a-z\d]{12})([\w.~=-]|%2[BF]|%3D){20,}$/i;
const KNOWN_TOKEN =
  /(?<=[=/#?]|%3D)(?:eyJ[\w-]{8,}\.[\w.-]{8,}|(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AIza|bsk_)[\w-]{16,})/g;
const AFTER_RESET =
  /(\/(?:(?:[a-z]{1,12}[_-])?(?:reset|magic)(?:[_-]?(?:password|link))?|token|verify|activate)\/(?:\w{1,8}\/)?)([\w.~=-]{20,})/gi;

function unescaped(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function plainName(name: string): string {
  return unescaped(unescaped(unescaped(name)))
    .toLowerCase()
    .replace(/[^a-z\d]/g, "");
}

function isSecret(name: string, value: string): boolean {
  if (SECRET_NAME.test(name)) return !SWITCH.includes(value) && !CURSOR_NAME.test(name);
  if (DOUBTFUL_NAME.test(name)) return !PLAIN.test(value);
  return VAGUE_NAME.test(name) && RANDOM.test(value);
}

/** Reads the value that follows a parameter's name, up to `most` characters. */
function readValue(text: string, { index, 0: head, 1: separator, 3: equals = "" }: RegExpExecArray, most: number) {
  let innerEnd = separator === ";" ? "|[?;]" : "";
  if (equals !== "=") innerEnd = `|${equals.slice(0, -2)}2[36]`; // "#" or "&", escaped as often as the equals sign
  const rest = text.slice(index + head.length, index + head.length + most);
  return rest.split(new RegExp(`[&#\\s"<>]${innerEnd}`), 1)[0] ?? "";
}

function* secretParameters(text: string): Generator<{ name: string; value: string; start: number }> {
  let done = 0;
  for (const found of text.matchAll(PARAMETER)) {
    const name = plainName(found[2] ?? "");
    if (found.index < done || !isSecret(name, readValue(text, found, TELLING_LENGTH))) continue;
    const [start, value] = [found.index + found[0].length, readValue(text, found, text.length)];
    done = start + value.length;
    yield { name, value, start };
  }
}

export function withoutUsers(text: string): string {
  return text.replace(USER, "$1$2$3");
}

function cleanOnce(text: string): string {
  const rest = withoutUsers(text);
  let [cleaned, done] = ["", 0];
  for (const { value, start } of secretParameters(rest)) {
    cleaned += rest.slice(done, start) + MASK;
    done = start + value.length;
  }
  return (cleaned + rest.slice(done))
    .replace(AFTER_RESET, (whole, path, last) => (RANDOM.test(last) ? path + MASK : whole))
    .replace(KNOWN_TOKEN, MASK);
}

/** Returns the text with each address's user and password left out, and its tokens masked. */
export function cleanAddresses(text: string): string {
  const cleaned = /[=/%#?]/.test(text) ? cleanOnce(text) : text;
  // What was left out may have stood between the parts of another secret.
  return cleaned === text ? text : cleanOnce(cleaned);
}

/** Lists the sure secrets in a text's addresses, except words and numbers that a page may show for other reasons. */
export function secretsInAddresses(text: string): string[] {
  const passwords = [...text.matchAll(USER)].map(([whole]) => /\/\/[^:]*:(.*)@/.exec(whole)?.[1] ?? "");
  const named = [...secretParameters(text)].filter(({ name }) => SECRET_NAME.test(name)).map(({ value }) => value);
  return [...passwords, ...named, ...(text.match(KNOWN_TOKEN) ?? [])]
    .filter((value) => !PLAIN.test(value))
    .map(unescaped);
}
