"""Stores a reward or a remark, for one reply or a whole session."""

from backseat_backend.chat.errors import Refusal, check_agent
from backseat_backend.chat.request import Feedback
from backseat_backend.chat.response import ID_PREFIX
from backseat_backend.chat.sessions import close, newest_episode
from backseat_backend.signals.extractor import extract
from backseat_shared.store.store import Store
from backseat_shared.tables import Episode, Event, Turn, new_id


def _find_subject(store: Store, feedback: Feedback, key_holder: str | None) -> tuple[Episode, Turn | None]:
    if feedback.completion_id is None:
        check_agent(feedback.model or "", key_holder)
        turn, episode = None, newest_episode(store, (feedback.model or "").strip().lower(), feedback.session_id or "")
    else:
        with store.session() as session:
            turn = session.get(Turn, feedback.completion_id.removeprefix(ID_PREFIX))
        episode = store.episode(turn.episode_id) if turn else None
    if episode is None or episode.session is None or key_holder not in (None, episode.agent):
        what = "session" if feedback.completion_id is None else "reply"
        raise Refusal(f"No such {what} is stored. Only main turns are, until they are forgotten.", 404, "not_found")
    return episode, turn


def take_feedback(store: Store, feedback: Feedback, key_holder: str | None = None) -> Episode:
    """Stores the feedback and extracts its signals. With a `key_holder`, only that agent's sessions are found."""
    with store.lock():
        episode, turn = _find_subject(store, feedback, key_holder)
        said = {"turn_id": turn and turn.id, "reward": feedback.reward, "remark": feedback.remark.strip()}
        event = Event(id=new_id(), episode_id=episode.id, payload={"type": "feedback", **said})
        is_retry = event.payload in [each.payload for each in store.events(episode.id)[-1:]]
        if (feedback.reward is not None or said["remark"]) and not is_retry:
            store.save(event, episode.sqlmodel_update({"extracted": 0}))
        if feedback.session_done:
            close(store, episode)
    extract(store, episode)
    return episode
