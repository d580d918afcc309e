"""The pages on which the agent hands over to the user, and what it tells them."""

import re
from collections.abc import Iterable

from backseat_shared.protocol.observation import Observation, Obstacle
from backseat_shared.sites import site_of

UNREADABLE = ("pdf", "browser_page", "blocked")
_GIVES_PASSWORD = re.compile(r"passw|kennwort|credentials|mot de passe|contraseña|senha|пароль|密码|パスワード", re.I)

_REQUESTS: dict[Obstacle, str] = {"captcha": "Solve it, then resume.", "login": "Sign in, then resume."}


def cause_of(observation: Observation, withheld: bool = False) -> str:
    """Words the page's obstacle for the user. `withheld`: the site is not blocked, but may not go to the endpoint."""
    site = site_of(observation.url)
    causes: dict[Obstacle | None, str] = {
        "captcha": "This page has a CAPTCHA.",
        "login": "This page asks you to sign in.",
        "pdf": "This tab shows a PDF, which Backseat cannot read.",
        "browser_page": f"This tab shows a page of the browser's ({observation.url}), where Backseat cannot work.",
        "blocked": f"{site} may not be sent to an endpoint." if withheld else f"{site} is on your block list.",
    }
    return causes.get(observation.obstacle, "")


class Obstacles:
    def __init__(self) -> None:
        self._last: tuple[str, Obstacle | None] | None = None

    def request(self, observation: Observation, utterances: Iterable[str]) -> str | None:
        """Returns what to ask of the user, only once: if they resume on the same page, the agent has its try."""
        obstacle, last = observation.obstacle, self._last
        self._last = observation.url, obstacle
        if obstacle is None or self._last == last:
            return None
        if obstacle == "login" and any(map(_GIVES_PASSWORD.search, utterances)):
            return None
        return _REQUESTS.get(obstacle, "Go to a page where it can work, then resume.")
