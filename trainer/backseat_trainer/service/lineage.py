"""Finds the adapter that an update builds on, the turns that it has learned, and those that were refused."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime

from backseat_shared.store.adapters import (
    STARTER,
    Published,
    adapter_named,
    history,
    prompt_version_of,
    starter,
    version_of,
)
from backseat_shared.store.store import Store
from backseat_shared.tables import BROWSER_AGENT, Standing

STALENESS_LIMIT = 2
"""A reply is on-policy if the adapter that gave it is at most this many updates behind."""
TRIES = 2


class AdapterLineage:
    def __init__(
        self, store: Store, revision: str, withdrawn: Mapping[str, datetime], agent: str = BROWSER_AGENT
    ) -> None:
        of_any_model = {version_of(row): row for row in history(store, agent=agent)}
        fitting = (revision, prompt_version_of(agent))
        rows = {name: row for name, row in of_any_model.items() if (row.base_revision, row.prompt_version) == fitting}
        newest = adapter_named(store, revision, agent=agent)
        self.newest_version = newest.version if newest else None
        chain = [self.newest_version]
        while chain[-1] in rows:
            chain.append(rows[chain[-1] or ""].parent)

        # Weights cannot unlearn a turn, so the update goes back to before it. The rest is then new again.
        shipped = starter(revision, agent)
        if chain[-1] == STARTER and shipped and newest and newest.lineage.starter != shipped.lineage.starter:
            chain = chain[-1:]
        for index, version in reversed([*enumerate(chain)]):
            row = rows.get(version or "")
            if row and any(withdrawn[each] > row.created_at for each in row.trained_on if each in withdrawn):
                chain = chain[index + 1 :]
                chain = [STARTER] if chain == [None] and shipped else chain  # the user's own warm start knew it
                break
        while chain[0] in rows and not rows[chain[0] or ""].folder:  # pruned, so its nearest ancestor stands in
            chain = chain[1:]
        self.base: Published | None = adapter_named(store, revision, chain[0], agent) if chain[0] else None
        self.recent = chain[: STALENESS_LIMIT + 1]
        self.learned = self.base.lineage.trained_on if self.base else []

        # A new model gets its own tries at the gate, but what the user rolled back stays out of it too.
        self.refusals: Counter[str] = Counter()
        for name, row in of_any_model.items():
            inherited = of_any_model[row.parent].trained_on if row.parent in of_any_model else []
            weight = {Standing.ACCEPTED: 0, Standing.REFUSED: name in rows, Standing.ROLLED_BACK: TRIES}[row.standing]
            self.refusals.update(dict.fromkeys({*row.trained_on} - {*inherited}, weight))

    @property
    def must_replace(self) -> bool:
        """Tells whether the newest adapter is not the base, as when it knows a withdrawn turn or has an old starter."""
        return self.newest_version != (self.base.version if self.base else None)

    def given_up(self) -> set[str]:
        """Returns the ids of the turns that the gate refused at every try, or that the user rolled back."""
        return {turn_id for turn_id, count in self.refusals.items() if count >= TRIES}
