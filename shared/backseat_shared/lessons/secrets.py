"""Tells whether a remark holds a secret, which must not be carried into later prompts.

This is a guard, so it goes by words and fails towards seeing one. The user is told when it does.
"""

import re

from backseat_shared.lessons.tokens import contains, words_in
from backseat_shared.protocol.observation import Observation

_ANY_TEXT = re.compile(
    r"passw|passphrase|passcode|\bpwd?\b|kennwort|wachtwoord|mot de passe|contraseña|\bsenha\b|парол|密码|パスワード"
    r"|(api|secret|private|access)[ _-]?key(?!word|board)|client[ _-]?secret|(api|access|auth|bearer)[ _-]?token"
    r"|(seed|recovery)[ _-]?phrase|(recovery|backup)[ _-]?code",
    re.IGNORECASE,
)
"""Finds the name of a secret that may be any word, so that its value cannot be told from the rest."""
_ONLY_NAMED = re.compile(
    r"\b(show|hide|remember|save|forgot|reset|change|generate)( the| my| your| an?)? password\W*$", re.IGNORECASE
)
_DIGITS = re.compile(
    r"(?-i:\bPIN\b)|\b(my|the|as|card|sim) pin\b|\b(cv[vc]2?|t?otp|2fa|mfa)\b"
    r"|\b(security|verification|authenticat\w+|one[ -]?time|sms|login|access)[ _-]?code",
    re.IGNORECASE,
)
"""Finds the name of a secret that is a number."""
_SPELLED_OUT = re.compile(
    r"\b(pin|cv[vc]|otp)[ -]?(code|number)?\s*(is\b|[:=]|(\w{1,3} )?\d{4})|\b(the|my) code is \d{4}"
    r"|\b(token|secret|key)( is|\s*[:=])?\s*\W?(?=[\w-]*\d)[\w-]{8}|\bcard\b\D{0,20}(\d[ -]?){13}"
    r"|://[^\s/:]+:[^\s/]+@|PRIVATE KEY-----"
    r"|(?-i:\b(sk|gh[pos]|xox[abp])[_-][\w-]{16}|\bAKIA[A-Z\d]{16}|\beyJ[\w-]{10,}\.)",
    re.IGNORECASE,
)
_LONG_NUMBER = re.compile(r"(?<!\d)(?=((?:\d[ -]?){12,18}\d))")
_VALUE = re.compile(r"""\d|[:=]\s*\S|["“«]\w|\w[!#$%&*+@_-]\w""")


def _has_card_number(text: str) -> bool:
    """Looks for the digits of a payment card, which begin with 2 to 6 and pass Luhn's check."""
    for found in _LONG_NUMBER.findall(text):
        groups = re.split("[ -]", found)
        for count in range(1, len(groups) + 1):  # its expiry or its code may follow
            digits = [*map(int, "".join(groups[:count]))]
            total = sum(digits[::-2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[-2::-2])
            if len(digits) >= 13 and 2 <= digits[0] <= 6 and total % 10 == 0:
                return True
    return False


def _without_controls(remark: str, page: Observation) -> str:
    """Takes out the names of buttons, links and boxes, as in "Show password", unless a value is given to one."""
    for element in page.elements:
        is_field = "editable" in element.states or "secret" in element.states
        if not is_field and len(words_in(element.name)) > 1 and element.name.casefold() in remark.casefold():
            gives_value = "is" if element.role in ("checkbox", "switch", "radio") else "to|is|as|with|for"
            name = rf"""["“]?{re.escape(element.name)}\b(?!["”]? ({gives_value})\b)["”]?"""
            remark = re.sub(name, " ", remark, flags=re.IGNORECASE)
    return remark


def holds_secret(remark: str, page: Observation) -> bool:
    """Tells whether a remark that was made on this page gives a password, a code, a key or a card's number."""
    if _SPELLED_OUT.search(remark) or _has_card_number(remark):
        return True
    rest = _without_controls(remark, page)
    if _DIGITS.search(remark) and re.search(r"\d[ -]?\d[ -]?\d", rest):
        return True
    if not _VALUE.search(rest):
        remark = _ONLY_NAMED.sub("", rest)
    fields = [each.name for each in page.elements if "secret" in each.states]
    return bool(_ANY_TEXT.search(remark)) or any(contains(_ONLY_NAMED.sub("", rest), name) for name in fields)
