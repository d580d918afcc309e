"""Tells a form for signing in from another form that has a secret field."""

import re

from backseat_shared.protocol.observation import Element, Observation

_SIGN_IN = re.compile(
    r"\b(log|sign)[ _-]?(in|on)\b|anmeld|einloggen|connexion|se connecter|iniciar sesión|accedi\b|登录|ログイン",
    re.IGNORECASE,
)
_ACCOUNT = re.compile(r"user|login|e-?mail|account", re.IGNORECASE)
"""Matched against a field's `name` attribute, which is in English on most pages, and its label."""
_MAX_FIELDS = 2
"""The most fields of a sign-in form besides the secret: the account, and perhaps its organisation."""


def _signs_in(form: list[Element], title: str) -> bool:
    fields = [each for each in form if each.role == "textbox" and "secret" not in each.states]
    buttons = [each.name for each in form if each.role == "button"]
    if len(fields) > _MAX_FIELDS:
        return False
    if len(buttons) <= 3 and any(map(_SIGN_IN.search, [title, *buttons])):
        return True
    # In any language: nothing but secrets, at most one field for the account, and a box to be remembered by.
    choices = [each for each in form if each.role not in ("textbox", "button", "link")]
    names_account = all(_ACCOUNT.search(f"{each.key} {each.name}") for each in fields)
    is_bare = len(fields) <= 1 and len(buttons) <= 3 and [each.role for each in choices] in ([], ["checkbox"])
    return is_bare and names_account and (bool(fields) or not choices)


def sign_in_elements(page: Observation) -> list[Element]:
    """Returns the elements of the page's sign-in forms. Those in no form count as one form."""
    numbers = {each.form for each in page.elements if "secret" in each.states}
    forms = [[each for each in page.elements if each.form == number] for number in numbers]
    return [each for form in forms if _signs_in(form, page.title) for each in form]


def is_hand_over(page: Observation | None) -> bool:
    """Tells whether the page is a sign-in or a CAPTCHA, left to the user even if the password is filled in."""
    if page is None:
        return False
    form = sign_in_elements(page)
    # A box for signing in, on a page that offers other things too, leaves those to be taught.
    others = [each for each in page.elements if each.role != "link" and each not in form]
    return page.obstacle in ("login", "captcha") or (bool(form) and len(others) <= 2)
