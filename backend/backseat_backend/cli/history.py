"""`backseat history`."""

from collections.abc import Sequence

from backseat_backend.cli.console import say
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
    corrected, tasks = corrections_by_task(store), [each for each in store.episodes() if not each.revisits]
    found = [
        (each, "corrected" if each.id in corrected and not each.taught else shortcoming(store, each, outcomes))
        for each in tasks
    ]
    listed = [
        (episode, why, url)
        for episode, why in found
        if (why or episode.practise) and (url := first_address(store, episode))
    ]
    by_id = {name: episode for episode, _, _ in listed for name in (episode.id, episode.id[:SHORT_ID])}
    wanted = {name.strip().lower(): on for names, on in ((mark, True), (unmark, False)) for name in names}
    if unknown := [name for name in wanted if name not in by_id]:
        raise BackseatError(
            f"No task that failed or was corrected has the id {unknown[0]}. `backseat history` lists them."
        )
    store.save(*(by_id[name].sqlmodel_update({"practise": on}) for name, on in wanted.items()))
    rows: list[dict[str, object]] = [
        {
            "id": episode.id[:SHORT_ID],
            "practise": episode.practise,
            "why": why,
            "site": site_of(url),
            "task": episode.task,
        }
        for episode, why, url in listed
    ]
    if rows or as_json:
        show_rows(
            rows if as_json else [row | {"practise": "yes" if row["practise"] else None} for row in rows], as_json
        )
    else:
        say("No task has failed or been corrected yet.")
