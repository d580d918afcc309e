"""Sessions in the store. Each is an episode, whose turns are its main requests."""

from collections.abc import Container, Mapping
from datetime import timedelta

from sqlmodel import col, func, select

from backseat_backend.chat.prompt import ChatPrompt
from backseat_shared.prompt.budget import cut
from backseat_shared.prompt.conversation import pictures_in, since_the_reply, text_of
from backseat_shared.store.store import Store
from backseat_shared.tables import BROWSER_AGENT, Episode, EpisodeStatus, Turn, now

TASK_LENGTH = 300


def newest_episode(store: Store, agent: str, session_id: str) -> Episode | None:
    query = select(Episode).where(Episode.agent == agent, Episode.session == session_id)
    with store.session() as session:
        return max(session.exec(query), key=lambda each: each.started_at, default=None)


def _last_turn(store: Store, episode: Episode) -> Turn | None:
    with store.session() as session:
        query = select(Turn).where(Turn.episode_id == episode.id)
        return session.exec(query.order_by(col(Turn.position).desc()).limit(1)).first()


def close(store: Store, episode: Episode, status: EpisodeStatus = EpisodeStatus.DONE) -> None:
    """Ends a session's episode with this status, unless it is done already. The caller holds the store's lock."""
    if episode.status != EpisodeStatus.DONE:
        store.save(episode.sqlmodel_update({"status": status, "ended_at": now(), "extracted": 0}))


class Session:
    """One agent's session in the store. The caller sees to it that only one request works on it at a time."""

    def __init__(self, store: Store, agent: str, session_id: str, model: str) -> None:
        self._store, self._agent, self._id, self._model = store, agent, session_id, model

    def _current_episode(self) -> Episode | None:
        """Returns the episode that the session continues, if any. One that was closed only for being idle counts."""
        episode = newest_episode(self._store, self._agent, self._id)
        return episode if episode and episode.status != EpisodeStatus.DONE and episode.model == self._model else None

    def answered(self, question: ChatPrompt, within: timedelta) -> Turn | None:
        """Returns the stored turn that this request is a retry of, if there is one."""
        episode = newest_episode(self._store, self._agent, self._id)
        last = _last_turn(self._store, episode) if episode and episode.model == self._model else None
        is_same = last and last.exchange and last.exchange.digest == question.digest
        return last if last and is_same and now() - last.created_at < within else None

    def _store_pictures(self, names: list[str], pictures: Mapping[str, bytes]) -> None:
        for name in names:
            self._store.screenshots.put(pictures[name])

    def note_next_state(self, question: ChatPrompt) -> None:
        """Stores the new messages as the last turn's next state. This precedes the reply, which may fail."""
        with self._store.lock():
            episode = self._current_episode()
            if not episode or not (last := _last_turn(self._store, episode)) or not last.exchange:
                return
            state = since_the_reply(question.messages)
            names = pictures_in(state)
            self._store_pictures(names, question.pictures)
            changes = {"next_state": state, "pictures": [*pictures_in(last.messages), *names]}
            last.exchange = last.exchange.model_copy(update=changes)
            last.next_screenshot = names[-1] if names else None
            self._store.save(last, episode.sqlmodel_update({"extracted": 0, "judged_by": None}))

    def add(self, question: ChatPrompt, turn: Turn) -> None:
        with self._store.lock():
            if (episode := self._current_episode()) is None:
                first = next((text_of(each) for each in question.messages if each["role"] == "user"), "")
                task = cut(first, TASK_LENGTH) or self._id
                episode = Episode(agent=self._agent, session=self._id, model=self._model, task=task)
            last = _last_turn(self._store, episode)
            turn.episode_id, turn.position = episode.id, last.position + 1 if last else 0
            self._store_pictures(pictures_in(turn.messages), question.pictures)
            episode.sqlmodel_update({"status": EpisodeStatus.RUNNING, "ended_at": None, "extracted": 0})
            with self._store.session() as session:
                session.add(episode)
                session.flush()
                session.add(turn)
                session.commit()

    def end(self) -> None:
        with self._store.lock():
            if episode := self._current_episode():
                close(self._store, episode)


def close_idle(store: Store, idle: timedelta, in_use: Container[tuple[str, str | None]] = ()) -> None:
    """Closes the sessions that have been idle so long, also those that a stopped backend left open."""
    last_turn = select(func.max(Turn.created_at)).where(Turn.episode_id == Episode.id).scalar_subquery()
    is_open = Episode.status == EpisodeStatus.RUNNING, Episode.agent != BROWSER_AGENT
    query = select(Episode).where(*is_open, last_turn < now() - idle)

    def found() -> list[Episode]:
        with store.session() as session:
            return [each for each in session.exec(query) if (each.agent, each.session) not in in_use]

    if found():
        with store.lock():
            for episode in found():
                close(store, episode, EpisodeStatus.STOPPED)
