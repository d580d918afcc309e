"""`backseat history`: lists past tasks that are worth practising, and marks them."""

from collections.abc import Sequence

from backseat_backend.cli.learned import show_rows
from backseat_backend.episode.corrections import corrections_by_task
from backseat_backend.practice.task_sampler import first_address, shortcoming
from backseat_shared.errors import BackseatError
from backseat_shared.settings import Settings
from backseat_shared.sites import site_of
from backseat_shared.store.store import Store
from backseat_shared.tables import SHORT_ID


def history(settings: Settings, mark: Sequence[str], unmark: Sequence[str], as_json: bool) -> None:
    store = Store(settings.home)
    outcomes = store.signals.weighed()[1]
    corrected, listed = corrections_by_task(store), []
    for episode in (each for each in store.episodes() if not each.revisits):
        why = "corrected" if episode.id in corrected and not episode.taught else shortcoming(store, episode, outcomes)
        if (why or episode.practise) and (url := first_address(store, episode)):
            listed.append((episode, why, url))
    by_id = {name: episode for episode, _, _ in listed for name in (episode.id, episode.id[:SHORT_ID])}
    wanted = {name.strip().lower(): on for names, on in ((mark, True), (unmark, False)) for name in names}
    if unknown := [name for name in wanted if name not in by_id]:
        problem = f"No task that failed or was corrected has the id {unknown[0]}."
        raise BackseatError(f"{problem} `backseat history` lists them.")
    store.save(*(by_id[name].sqlmodel_update({"practise": on}) for name, on in wanted.items()))
    rows = [
        {"id": each.id[:SHORT_ID], "practise": each.practise, "why": why, "site": site_of(url), "task": each.task}
        for each, why, url in listed
    ]
    if not as_json:
        rows = [row | {"practise": "yes" if row["practise"] else None} for row in rows]
    show_rows(rows, as_json, if_empty="No task has failed or been corrected yet.")
