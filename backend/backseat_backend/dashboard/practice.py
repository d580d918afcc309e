"""How often the model alone gets a routine right, by the checks of its practice."""

from backseat_shared.store.groups import PRACTICE_FOLDER, routine_subject
from backseat_shared.store.routines import Current
from backseat_shared.store.store import Store, inner_store

RECENT_CHECKS, MOST_CHECKS = 5, 500


def checks_by_routine(store: Store, routines: list[Current]) -> dict[str, list[bool]]:
    """Returns for each routine's id whether each check was right, oldest first."""
    if (practice := inner_store(store, PRACTICE_FOLDER)) is None:
        return {each.id: [] for each in routines}
    try:
        found = {e.id: practice.groups.checks(routine_subject(e.row.site, e.id))[-MOST_CHECKS:] for e in routines}
    finally:
        practice.engine.dispose()
    return {name: [1 in each.values() for each in rewards] for name, rewards in found.items()}


def checks_of(store: Store, routine: Current) -> list[bool]:
    return checks_by_routine(store, [routine])[routine.id]
