"""Collects SFT samples for the warm start from the user's own stores, keyed by turn id."""

from backseat_shared.prompt.steps import is_secret
from backseat_shared.protocol.status import NOT_DONE
from backseat_shared.store.store import Store
from backseat_shared.tables import Actor, EpisodeStatus, Outcome
from backseat_trainer.data.examples import example_of
from backseat_trainer.data.index import TurnIndex
from backseat_trainer.data.samples import Sample, sample_of


def recorded_samples(store: Store, model_name: str, screenshots: int = 1) -> dict[str, Sample]:
    """Returns the turns that the user recorded in teach mode, less those they have since discarded or overruled."""
    index = TurnIndex(store, model_name, screenshots)
    taught = {turn.id for each in index.episodes.values() if each.taught for turn in store.turns(each.id)}
    taught -= index.contradicted
    standing = [each.id for each in index.entries if each.id in taught]
    return {turn_id: target for turn_id in standing if (target := example_of(index, turn_id).target)}


def endpoint_samples(store: Store, model_name: str, screenshots: int = 1) -> dict[str, Sample]:
    """Returns the turns of episodes that an endpoint's model is known to have solved, less those that went wrong.

    MiniWoB++ episodes are left out: `backseat eval` plays them on the seeds that are kept for measuring.
    """
    index, outcomes = TurnIndex(store, model_name, screenshots), store.signals.weighed()[1]
    found = {}
    for episode in index.episodes.values():
        is_solved = episode.status == EpisodeStatus.DONE and outcomes.get(episode.id, episode.reward) == 1
        if episode.model == model_name or not is_solved:
            continue
        for turn in store.turns(episode.id):
            page, performed = turn.observation, turn.outcome in (Outcome.ALLOWED, Outcome.UNATTENDED)
            if page is None or turn.actor != Actor.POLICY or not performed or "/miniwob/" in page.url:
                continue
            failed = not NOT_DONE.isdisjoint(turn.results)
            wrong = failed or (index.merit(turn.id).reward or 0) < 0 or turn.id in index.withdrawn
            if not wrong and not any(is_secret(call, page) for call in turn.calls):
                found[turn.id] = sample_of(store, turn.id, screenshots)
    return found
