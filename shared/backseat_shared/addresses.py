"""Takes passwords and tokens out of the addresses in a text. The extension has the same rules in `addresses.ts`."""

import re
from urllib.parse import unquote

from backseat_shared.prompt.steps import MASK

_FLAGS = re.IGNORECASE | re.ASCII
_USER = re.compile(
    r"(https?://)[^\s/?#\\\"<>]*@"  # a token may stand in the place of the user's name
    r"|(://)[^\s/?#\\\"<>:]*:(?:[^\s/?#\\\"<>]*@|(?!\d*…)[^\s/?#\\\"<>]*(?=…))"
    r"|(%3A%2F%2F)(?:(?!%2F|%3F|%23)[^\s/?#&])*%40",
    re.IGNORECASE,
)
_PARAMETER = re.compile(
    r"([?&#;]|%(?:25){0,2}(?:3F|26|23))((?:[\w.\[\]-]|%(?:25){0,2}(?:5[BDF]|2[DE]|[46][1-9A-F]|[57][\dA])){1,64})"
    r"(=|%(?:25){0,2}3D)",
    _FLAGS,
)
"""Finds a parameter's separator, name and equals sign. All are escaped where one address is inside another."""
_TELLING_LENGTH = 100
"""This many characters of a value are enough to tell whether it is a secret."""
_MAY_HOLD_ONE = re.compile("[=/%#?]")

_SECRET_NAME = re.compile(
    r"(token|sectok|secret|passw(or)?[dt]|passphrase|passcode|pwd|jwt|bearer|credentials?|signature|assertion|nonce"
    r"|verifier|authorization|csrf|xsrf|sess(ion)?key|(php|j|asp)sess(ion)?id|saml(response|art)|oobcode"
    r"|(api|app|access|auth|secret|private|license|subscription|resource|rl)key"
    r"|(auth|authorization|access|activation|confirmation|verification|verify|reset|login|invite|invitation)(code|key))"
    r"(hash|confirm|confirmation|hint)?\d?$|^(pw|[th]?otp)$"
)
_CURSOR_NAME = re.compile("(page|next|prev|skip|continuation)token$")
_SWITCH = ("", "0", "1", "true", "false")
_DOUBTFUL_NAME = re.compile(
    r"(auth|sess(ion)?(id)?|sig|hmac)$|^(key|code|ticket|pass|invite|invitation|magic|sid|pin|tk|tok)$"
)
"""Parameter names that are as often a record's as a secret's, so the value decides."""
_VAGUE_NAME = re.compile(r"^(t|k|h|s|state|hash|reset|verify|confirm|login)$")
_PLAIN = re.compile(
    r".{0,7}|[\d.-]{1,12}|[A-Z]{1,10}[_-]?\d{1,8}|[A-Za-z][a-z]{0,13}(([_.+-]|%20)[A-Za-z][a-z]{0,13}){0,2}", re.ASCII
)
"""Values that are no secret: a short text, a number, an id such as PROJ-123, or a few words."""
_RANDOM = re.compile(r"(?=.*\d)(?=.*[a-z])(?=.*[a-z\d]{12})([\w.~=-]|%2[BF]|%3D){20,}", _FLAGS)
_KNOWN_TOKEN = re.compile(
    r"(?:(?<=[=/#?])|(?<=%3D))(?:eyJ[\w-]{8,}\.[\w.-]{8,}|(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AIza|bsk_)[\w-]{16,})",
    re.ASCII,
)
_AFTER_RESET = re.compile(
    r"(/(?:(?:[a-z]{1,12}[_-])?(?:reset|magic)(?:[_-]?(?:password|link))?|token|verify|activate)/(?:\w{1,8}/)?)([\w.~=-]{20,})",
    _FLAGS,
)
_MASKED = re.compile(rf"(?<=[?&#;])[^?&#;=]*=[^?&#;]*{MASK}[^?&#;]*&?")


def _is_secret(name: str, value: str) -> bool:
    name = re.sub(r"[^a-z\d]", "", unquote(unquote(unquote(name))).lower())
    if _SECRET_NAME.search(name):
        return value not in _SWITCH and not _CURSOR_NAME.search(name)
    if _DOUBTFUL_NAME.search(name):
        return not _PLAIN.fullmatch(value)
    return bool(_VAGUE_NAME.search(name) and _RANDOM.fullmatch(value))


def _read_value(text: str, parameter: re.Match[str], most: int) -> str:
    """Returns up to so many characters of the value that follows a parameter's name."""
    separator, _, equals = parameter.groups()
    inner_end = "|[?;]" if separator == ";" else ""
    if equals != "=":  # it is escaped, so an & or a # that is escaped alike ends the value
        inner_end = f"|{equals[:-2]}2[36]"
    start = parameter.end()
    end = re.compile(rf'[&#\s"<>]{inner_end}').search(text, start, start + most)
    return text[start : end.start() if end else start + most]


def _mask_parameters(text: str) -> str:
    pieces, done = [], 0
    for found in _PARAMETER.finditer(text):
        if found.start() >= done and _is_secret(found[2], _read_value(text, found, _TELLING_LENGTH)):
            pieces += [text[done : found.end()], MASK]
            done = found.end() + len(_read_value(text, found, len(text)))
    return "".join([*pieces, text[done:]])


def _clean_once(text: str) -> str:
    cleaned = _mask_parameters(_USER.sub(r"\1\2\3", text))
    cleaned = _AFTER_RESET.sub(lambda found: found[1] + MASK if _RANDOM.fullmatch(found[2]) else found[0], cleaned)
    return _KNOWN_TOKEN.sub(MASK, cleaned)


def clean_addresses(text: str) -> str:
    """Returns the text with each address's user and password left out, and its tokens masked."""
    if not _MAY_HOLD_ONE.search(text) or (cleaned := _clean_once(text)) == text:
        return text
    return _clean_once(cleaned)  # what was left out may have stood between the parts of another secret


def drop_masked_parameters(url: str) -> str:
    """Returns the address to open for one that was cleaned. A site would take the mask for a wrong token."""
    return re.sub(r";(?=\?)|[?&;]+(?=#|$)|#$", "", _MASKED.sub("", url)) if MASK in url else url
