"""Which adapter an update builds on, and what its history says about the turns."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime

from backseat_shared.store.adapters import STARTER, Published, adapter_named, history, starter, version_of
from backseat_shared.store.store import Store
from backseat_shared.tables import BROWSER_AGENT, Standing

STALENESS_LIMIT = 2
"""A reply is on-policy if the adapter that gave it is at most this many updates behind."""
TRIES = 2


class AdapterLineage:
    def __init__(
        self, store: Store, revision: str, withdrawn: Mapping[str, datetime], agent: str = BROWSER_AGENT
    ) -> None:
        rows = {version_of(row): row for row in history(store, revision, agent)}
        newest = adapter_named(store, revision, agent=agent)
        self.newest_version = newest.version if newest else None
        line = [self.newest_version]
        while line[-1] in rows:
            line.append(rows[line[-1] or ""].parent)

        # Weights cannot unlearn a turn, so the update goes back to before it. The rest is then new again.
        shipped = starter(revision, agent)
        if line[-1] == STARTER and shipped and newest and newest.lineage.starter != shipped.lineage.starter:
            line = line[-1:]
        for index, version in reversed([*enumerate(line)]):
            row = rows.get(version or "")
            if row and any(withdrawn[each] > row.created_at for each in row.trained_on if each in withdrawn):
                line = line[index + 1 :]
                line = [STARTER] if line == [None] and shipped else line  # the user's own warm start knew it
                break
        while line[0] in rows and not rows[line[0] or ""].folder:  # pruned, so its nearest ancestor stands in
            line = line[1:]
        self.base: Published | None = adapter_named(store, revision, line[0], agent) if line[0] else None
        self.recent = line[: STALENESS_LIMIT + 1]
        self.learned = self.base.lineage.trained_on if self.base else []

        self.refusals: Counter[str] = Counter()
        for row in rows.values():
            inherited = rows[row.parent].trained_on if row.parent in rows else []
            weight = {Standing.ACCEPTED: 0, Standing.REFUSED: 1, Standing.ROLLED_BACK: TRIES}[row.standing]
            self.refusals.update(dict.fromkeys({*row.trained_on} - {*inherited}, weight))

    @property
    def must_replace(self) -> bool:
        """The newest adapter knows what it must not, or descends from an older starter."""
        return self.newest_version != (self.base and self.base.version)

    def given_up(self) -> set[str]:
        """Refused by the gate at each try, or rolled back by the user."""
        return {turn_id for turn_id, count in self.refusals.items() if count >= TRIES}
