"""The user's thumb on an episode, and their say on its lessons."""

from backseat_shared.protocol.messages import Kept, Review
from backseat_shared.store.store import Store
from backseat_shared.store.tables import Event, Keep


def take_review(store: Store, review: Review, profile: str) -> dict[str, object]:
    """Stores it, if the episode is this profile's. Returns what it changes in the episode's status."""
    event = Event(id=review.id, episode_id=review.episode_id, payload=review.model_dump(mode="json"))
    with store.holding(review.episode_id) as episode:
        if episode and episode.profile == profile:
            if isinstance(review, Kept):
                store.lessons.keep(review.lesson_id, Keep(review.keep), profile)
            store.add_event(event)
            store.save(episode.sqlmodel_update({"extracted": 0}))
    return {} if isinstance(review, Kept) else {"rating": review.good}
