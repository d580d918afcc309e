"""Decides which turns the next update learns, and whether it is time for one."""

from collections.abc import Collection, Sequence
from datetime import UTC, timedelta

from backseat_shared.store.store import Store
from backseat_shared.tables import BROWSER_AGENT, now
from backseat_trainer.data.index import Entry, TurnIndex
from backseat_trainer.service.lineage import AdapterLineage

CORRECTIONS_PER_UPDATE = 8
ENOUGH = 16
"""How many new turns, of any kind, make an update due at once. The browser's updates take no more than this."""
MOST_OF_SESSIONS = 48
"""The most chat turns in one update. An agent can outrun the trainer, and what waits three updates is too stale."""
CORRECTION_WAIT = timedelta(seconds=3)
EXAMPLE_WAIT = timedelta(minutes=1)
REWARD_WAIT = timedelta(minutes=10)


class Schedule:
    def __init__(
        self,
        store: Store,
        model_name: str,
        revision: str,
        screenshots: int = 1,
        set_aside: Collection[str] = (),
        agent: str = BROWSER_AGENT,
    ) -> None:
        self.experience = TurnIndex(store, model_name, screenshots, agent=agent)
        self.ancestry = AdapterLineage(store, revision, self.experience.withdrawn, agent)
        learned = set(self.ancestry.learned)
        skipped = {*learned, *set_aside, *self.ancestry.given_up()}
        self.older = [each for each in self.experience.entries if each.id in learned]
        unlearned = [each for each in self.experience.entries if each.id not in skipped and not each.is_held_out]
        waiting = [*filter(self._can_teach, unlearned)]
        corrections = [each for each in waiting if each.is_correction][:CORRECTIONS_PER_UPDATE]
        most = ENOUGH if agent == BROWSER_AGENT else MOST_OF_SESSIONS
        self.new = [*corrections, *(each for each in waiting if not each.is_correction)][:most]
        if refused := [each for each in corrections if self.ancestry.refusals[each.id]]:
            self.new = refused[:1]  # alone, so that one bad turn cannot take the others down with it

    def _can_teach(self, entry: Entry) -> bool:
        is_on_policy = entry.sampled_by is not None and entry.sampled_by[0] in self.ancestry.recent
        return entry.is_correction or entry.is_example or is_on_policy

    @property
    def has_work(self) -> bool:
        return bool(self.new) or self.ancestry.must_replace

    @property
    def has_corrections(self) -> bool:
        return any(each.is_correction for each in self.new)

    def is_due(self, news: Sequence[Entry] = ()) -> bool:
        """Tells whether enough is new, or has waited long enough. A correction waits only in case more of it comes.

        `news` are entries that have come since this was made.
        """
        new = [*self.new, *filter(self._can_teach, news)]

        def has_waited(entries: list[Entry], wait: timedelta) -> bool:
            return bool(entries) and now() - entries[-1].created_at.replace(tzinfo=UTC) >= wait

        corrections = [each for each in new if each.is_correction]
        examples = [each for each in new if each.is_example]
        waits = ((corrections, CORRECTION_WAIT), (examples, EXAMPLE_WAIT), (new, REWARD_WAIT))
        waited = any(has_waited(entries, wait) for entries, wait in waits)
        return waited or len(new) >= ENOUGH or self.ancestry.must_replace
