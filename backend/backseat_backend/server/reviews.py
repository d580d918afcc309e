"""The user's thumb on an episode, and their say on its lessons."""

from sqlmodel import func, select

from backseat_shared.protocol.messages import Kept, Review
from backseat_shared.store.lessons import Superseded
from backseat_shared.store.order import after
from backseat_shared.store.store import Store
from backseat_shared.tables import Event, Keep


def take_review(store: Store, review: Review, profile: str) -> dict[str, object]:
    """Stores a review, if the episode is this profile's. Returns what it changes in the episode's status.

    One that is sent again changes nothing, since the user may have decided otherwise since.
    """
    event = Event(id=review.id, episode_id=review.episode_id, payload=review.model_dump(mode="json"))
    with store.holding(review.episode_id) as episode:
        with store.session() as session:
            if session.get(Event, review.id):
                return {}
            newest = session.scalar(select(func.max(Event.created_at)).where(Event.episode_id == review.episode_id))
        if episode and episode.profile == profile:
            if isinstance(review, Kept):
                try:
                    store.lessons.keep(review.lesson_id, Keep(review.keep), profile)
                except Superseded as refusal:
                    return {"note": str(refusal)}
            event.created_at = after(event.created_at, newest)
            store.save(event, episode.sqlmodel_update({"extracted": 0}))
    return {} if isinstance(review, Kept) else {"rating": review.good}
