/** Recognises the pages that only the user can get past. */
import type { Observation } from "../protocol.gen";
import { closest, inViewport, isShown } from "./dom";
import type { Listed } from "./elements";
import { isField, purposeOf } from "./fields";

const WIDGETS = /captcha|challenges\.cloudflare|turnstile|arkoselabs/i;
const CHALLENGE =
  /^((i['’]m not a robot|i am (not a robot|human))(?=\W*$)|(please )?(verify|confirm|prove) (that )?you(['’]re| are) (a human|human|not a robot))\b/im;
const SIGN_IN =
  /\b(log|sign)[ _-]?(in|on)\b|anmeld|einloggen|connexion|se connecter|iniciar sesión|accedi\b|登录|ログイン/i;
/** The most controls, and the most text, of a login wall. A page with more only has a sign-in box. */
const WALL_CONTROLS = 25;
const WALL_TEXT = 300;
/** The most fields besides the password in a login form. A form with more is about something else. */
const WALL_FIELDS = 2;

function hasCaptcha(listed: Listed[], frames: HTMLIFrameElement[], text: string): boolean {
  const answers = document.querySelectorAll<HTMLInputElement>("[name$=captcha-response], [name=cf-turnstile-response]");
  if ([...answers].some(({ value }) => value)) return false;
  const widgets = [
    ...frames.filter(({ src, title }) => WIDGETS.test(src + title) && !src.includes("size=invisible")),
    ...document.querySelectorAll("div:is(.g-recaptcha, .h-captcha, .cf-turnstile):not([data-size=invisible])"),
  ];
  return (
    widgets.some((widget) => isShown(widget) && inViewport(widget.getBoundingClientRect())) ||
    listed.some(
      ({ element, point, described }) => point && described.value === "" && /captcha/i.test(purposeOf(element)),
    ) ||
    CHALLENGE.test(text)
  );
}

function isLoginWall(listed: Listed[], text: string): boolean {
  const [password, another] = listed.filter(({ element, point }) => point && element.matches("input[type=password]"));
  if (!password || another || (password.element as HTMLInputElement).value) return false;
  if (password.element.matches("[autocomplete=new-password]")) return false;
  const { form } = password.element as HTMLInputElement;
  const beside = listed.filter(({ element }) => isField(element) && (element as HTMLInputElement).form === form);
  if (beside.length - 1 > WALL_FIELDS) return false;
  const headings = [...document.querySelectorAll("h1")].map(({ textContent }) => textContent);
  if (SIGN_IN.test([document.title, location.pathname, ...headings].join(" "))) return true;
  const isSideBox = closest(password.element, "header, nav, aside, footer") !== null && text.length > WALL_TEXT;
  const alone =
    (listed.length <= WALL_CONTROLS && !isSideBox) || closest(password.element, "dialog, [role=dialog]") !== null;
  return alone && listed.some(({ role, plain }) => role === "button" && SIGN_IN.test(plain));
}

export function obstacleIn(listed: Listed[], frames: HTMLIFrameElement[], text: string): Observation["obstacle"] {
  if (document.contentType === "application/pdf") return window === top ? "pdf" : null;
  if (hasCaptcha(listed, frames, text)) return "captcha";
  return isLoginWall(listed, text) ? "login" : null;
}
