"""The page after a routine's last write. That write is never sent, so a try is shown the page that the user got."""

from dataclasses import dataclass, field, replace
from typing import Any

from backseat_backend.rollout.fence.templates import swap_values
from backseat_shared.prompt.context import Context
from backseat_shared.protocol.observation import Observation
from backseat_shared.protocol.status import CallStatus
from backseat_shared.routines.routine import Values
from backseat_shared.store.routines import Current
from backseat_shared.store.screenshots import name_of
from backseat_shared.store.store import Store
from backseat_shared.tables import Turn

_NOT_TEXT = ("role", "states", "marks", "kind", "obstacle")


def _swapped(part: Any, old: Values, new: Values) -> Any:
    if isinstance(part, dict):
        return {name: each if name in _NOT_TEXT else _swapped(each, old, new) for name, each in part.items()}
    if isinstance(part, list | tuple):
        return [_swapped(each, old, new) for each in part]
    return swap_values(part, old, new) if isinstance(part, str) and part else part


def _as_sent(statuses: list[CallStatus]) -> list[CallStatus]:
    """The stopped write left its page as it was, which the real one did not."""
    return [CallStatus.OK if each == CallStatus.UNCHANGED else each for each in statuses]


@dataclass(frozen=True)
class Ending:
    page: Observation = field(repr=False)
    screenshot: bytes | None = field(repr=False)
    """It still shows the values that the routine was shown with."""
    values: Values

    @classmethod
    def of(cls, store: Store, routine: Current) -> "Ending | None":
        """Returns the last page of the task that the routine was made of. An imported routine has none."""
        turns = store.turns(routine.row.episode_id) if routine.row.episode_id else []
        views = [
            view for t in turns for view in ((t.observation, t.screenshot), (t.next_observation, t.next_screenshot))
        ]
        for page, screenshot in reversed(views):
            if page:
                return cls(page, store.screenshots.get(screenshot), routine.body.examples)
        return None

    def with_values(self, values: Values) -> "Ending":
        page = Observation.model_validate(_swapped(self.page.model_dump(), self.values, values))
        return Ending(page, self.screenshot, values)

    def _in_place_of(self, real: Observation) -> Observation:
        return self.page.model_copy(update={"sent_at": real.sent_at, "rejected_at": 0, "tabs": real.tabs})

    def stage(self, context: Context) -> Context:
        *earlier, last = context.history
        history = [*earlier, replace(last, statuses=_as_sent([*last.statuses]))]
        page = self._in_place_of(context.observation)
        return replace(context, history=history, observation=page, screenshot=self.screenshot)

    def stage_turn(self, writing: Turn, after: Turn) -> None:
        """Makes the stored turns say what `stage` has shown."""
        assert writing.next_observation is not None
        writing.statuses = _as_sent(writing.statuses)
        writing.next_observation = after.observation = self._in_place_of(writing.next_observation)
        writing.next_screenshot = after.screenshot = (self.screenshot and name_of(self.screenshot)) or None
