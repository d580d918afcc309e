/** The words by which a page asks for a secret. The service worker uses them too, so nothing here touches the DOM. */

export const CARD =
  /cc-?(num|csc|exp)|card[ _-]?(num|no\b|code|verif)|credit[ _-]?card|\bcv[cv]2?\b|_cv[cv]|security[ _-]?code|karten(nummer|prüf)|numéro de carte|número de (la )?tarjeta/i;
export const PASSWORD =
  /passw|passphrase|passcode|\bpwd\b|kennwort|mot de passe|contraseña|\bsenha\b|пароль|密码|パスワード/i;
/** Matches "PIN" in capitals only, since a pin is also a mark on a map or a board. */
export const PIN = /\bPIN\b/;
export const ONE_TIME =
  /one[ _-]?time|\bcode (we |you |that (we |was )?)?(sent|texted|received)|\b(t?otp|2fa|mfa)\b|_otp|otp_|(verification|authenticat\w+|sms|digit|recovery|backup)[ _-]?code|bestätigungscode|einmalcode|验证码/i;
export const KEY =
  /(api|secret|private|access)[ _-]?key(?!word|board)|client[ _-]?secret|(api|access|auth)[ _-]?token|(seed|recovery|mnemonic)[ _-]?phrase|(recovery|backup)[ _-]?codes/i;
export const PEM_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY/;
/** Matches phrases that sound like a request for a secret, and are not. */
export const HARMLESS =
  /password[ _-]?hint|search( \w+)? passwords|(credit[ _-]?)?card[ _-]?holder|name on (the )?credit card|one[ _-]?time[ _-]?(donation|gift|amount|payment|fee)|(zip|post(al)?) ?code \(\d.digit code|(api|secret|private|access)[ _-]?(key|token)[ _-]?(name|label|description)|(name|label) (of|for) (the |this |your )?(api|access) (key|token)/gi;

export function asksForSecret(question: string): boolean {
  return [PASSWORD, PIN, CARD, ONE_TIME, KEY].some((kind) => kind.test(question.replace(HARMLESS, "")));
}
