"""The data folder: one database, and the files that its rows name."""

import contextlib
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from filelock import FileLock
from sqlalchemy.dialects.sqlite import insert
from sqlmodel import Session, SQLModel, and_, col, func, or_, select

from backseat_shared.errors import DiskFull, StoreError
from backseat_shared.faults import name_file_fault, naming_faults
from backseat_shared.files import StoreLock
from backseat_shared.prompt.context import Context, Step
from backseat_shared.store.activity import Activity
from backseat_shared.store.database import DATABASE_FILE, open_database
from backseat_shared.store.groups import Groups
from backseat_shared.store.keys import Keys
from backseat_shared.store.lessons import Lessons
from backseat_shared.store.order import rowid
from backseat_shared.store.respelling import respell_rules
from backseat_shared.store.routines import Routines
from backseat_shared.store.schedules import Schedules
from backseat_shared.store.screenshots import Screenshots
from backseat_shared.store.signals import Signals
from backseat_shared.store.sites import Sites
from backseat_shared.tables import BROWSER_AGENT, Actor, Episode, EpisodeStatus, Event, Outcome, Turn, among, of_agent


def history_of(turns: Sequence[Turn]) -> list[Step]:
    """Returns the prompt's steps. A proposal that never ran is left out, so its correction is learned on its prompt."""
    return [
        Step(
            each.calls,
            each.feedback,
            each.remark,
            each.observation,
            each.statuses,
            each.rationale,
            bool(each.screenshot),
        )
        for each in turns
        if each.feedback or each.remark or (each.outcome == Outcome.NOTED and each.rationale)
    ]


def earlier_screenshots(turns: Sequence[Turn], screenshots: int) -> list[str]:
    """Returns the names of the earlier screenshots that a prompt shows, when it holds `screenshots` in all."""
    names = [turn.screenshot for turn in turns if turn.feedback and turn.screenshot]
    return names[max(len(names) - screenshots + 1, 0) :]


class Store:
    def __init__(self, home: Path) -> None:
        try:
            home.mkdir(parents=True, exist_ok=True)
            home.chmod(0o700)
        except OSError as error:
            if isinstance(fault := name_file_fault(error, home), DiskFull):
                raise fault from error
            advice = "Set BACKSEAT_HOME to a folder of your own."
            raise StoreError(f"Cannot use {home} for data: {error.strerror}. {advice}") from error
        self.home = home
        self.screenshots = Screenshots(home / "screenshots")
        self.engine = open_database(home / DATABASE_FILE)
        respell_rules(self.engine)
        self.sites = Sites(self.engine)
        self.lessons = Lessons(self.engine)
        self.routines = Routines(self.engine)
        self.schedules = Schedules(self.engine)
        self.signals = Signals(self.engine)
        self.groups = Groups(self.engine)
        self.activity = Activity(home / "working")
        self.keys = Keys(home)

    def session(self) -> Session:
        return Session(self.engine, expire_on_commit=False)

    def lock(self) -> FileLock:
        """Returns the lock to hold while deleting episodes or adapters, or adding to one. It is not reentrant."""
        return StoreLock(self.home / "erasure.lock")

    @contextlib.contextmanager
    def holding(self, episode_id: str) -> Iterator[Episode | None]:
        """Yields the episode, locked against forgetting, or None if it has been forgotten. Never wait in here."""
        with self.lock():
            yield self.episode(episode_id)

    def episode(self, episode_id: str) -> Episode | None:
        with self.session() as session:
            return session.get(Episode, episode_id)

    def stamp(self) -> list[tuple[int, int]]:
        """Returns a value that differs after any process has written to the database. It costs no query."""
        found = []
        for name in (DATABASE_FILE, f"{DATABASE_FILE}-wal"):
            with naming_faults(self.home / name), contextlib.suppress(FileNotFoundError):
                status = (self.home / name).stat()
                found.append((status.st_mtime_ns, status.st_size))
        return found

    def save(self, *rows: SQLModel) -> None:
        """Inserts or updates the rows, all or nothing."""
        with self.session() as session:
            session.add_all(rows)
            session.commit()

    def add_event(self, event: Event) -> bool:
        """Stores an event. Returns False if it was stored before, or if its episode is not in this store."""
        with self.session() as session:
            if session.get(Episode, event.episode_id) is None:
                return False
            result = session.exec(insert(Event).values(event.model_dump()).on_conflict_do_nothing())
            session.commit()
            return result.rowcount == 1

    def episodes(self, ids: Sequence[str] | None = None) -> Sequence[Episode]:
        query = select(Episode) if ids is None else select(Episode).where(col(Episode.id).in_(ids))
        with self.session() as session:
            return session.exec(query.order_by(col(Episode.started_at))).all()

    def turns(self, episode_id: str) -> Sequence[Turn]:
        with self.session() as session:
            query = select(Turn).where(Turn.episode_id == episode_id).order_by(col(Turn.position))
            return session.exec(query).all()

    def events(self, episode_id: str) -> Sequence[Event]:
        with self.session() as session:
            query = select(Event).where(Event.episode_id == episode_id).order_by(rowid(Event))
            return session.exec(query).all()

    def shown_turn_ids(
        self, actors: Sequence[Actor] = (Actor.USER, Actor.DEMONSTRATOR), only: Collection[str] | None = None
    ) -> list[str]:
        """Returns the turns to imitate, oldest first: corrections, and recordings and demonstrations that succeeded.

        None is from an episode that saw a site on which training is switched off. `only` names the episodes to look in.
        """
        demonstrated = and_(
            Turn.actor == Actor.DEMONSTRATOR,
            col(Turn.outcome).in_([Outcome.ALLOWED, Outcome.UNATTENDED]),
            Episode.status == EpisodeStatus.DONE,
            Episode.reward == 1,
        )
        is_shown = or_(Turn.outcome == Outcome.SHOWN, demonstrated)
        query = (
            select(Turn.id, Episode.sites)
            .join(Episode)
            .where(of_agent(BROWSER_AGENT), col(Turn.actor).in_(actors), among(Turn.episode_id, only))
            .where(is_shown if only is None else func.coalesce(is_shown, False))  # or SQLite takes the wrong index
            .where(or_(col(Episode.taught).is_(False), Episode.status == EpisodeStatus.DONE))
            .order_by(col(Turn.created_at))
        )
        rules = self.sites.rules()
        with self.session() as session:
            return [turn_id for turn_id, sites in session.exec(query) if rules.allow("train", sites)]

    def turn_in_context(self, turn_id: str, screenshots: int = 1) -> tuple[Turn, Context]:
        """Returns a turn on a page, with the context that was known when it began."""
        with self.session() as session:
            turn = session.get_one(Turn, turn_id)
            episode = session.get_one(Episode, turn.episode_id)
        if turn.observation is None:
            raise ValueError(f"turn {turn_id} has no page")
        before = self.turns(episode.id)[: turn.position]
        earlier = [*filter(None, map(self.screenshots.get, earlier_screenshots(before, screenshots)))]
        newest = self.screenshots.get(turn.screenshot)
        history = history_of(before)
        return turn, Context(
            episode.task, history, turn.observation, newest, earlier, episode.files, sites=episode.allowed
        )


def inner_store(store: Store, folder: str) -> Store | None:
    """Opens the store in a folder of this one's, or returns None if nothing has made it yet."""
    return Store(store.home / folder) if (store.home / folder / "backseat.db").exists() else None
