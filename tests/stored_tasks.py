"""Finished tasks in a store, for the tests of forgetting, pruning and exporting."""

from datetime import timedelta

from backseat_backend.signals.extractor import extract
from backseat_shared.tables import now
from support import element, jpeg, observation, store_episode

CORRECTED = [("corrected", 'click("Small")'), ("shown", 'click("Large")')]
ALLOWED = [("allowed", 'click("Small")')]


def task_on(store, site, word, story=CORRECTED, days=0, **columns):
    """The word is in its task, its page and its screenshot."""
    options = [element(name, "radio") for name in ("Small", "Large")]
    page = observation(*options, url=f"https://{site}/", text=f"{word} " * 2000)
    episode, turns = store_episode(store, f"Pay {word}", page, *story)
    picture = store.screenshots.put(jpeg() + word.encode())
    episode.sqlmodel_update({"sites": [site], "started_at": now() - timedelta(days=days), **columns})
    store.save(episode, *(each.sqlmodel_update({"screenshot": picture}) for each in turns))
    extract(store, episode)
    return episode, turns
