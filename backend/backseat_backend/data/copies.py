"""Finds what later tasks copied from forgotten ones, and takes it out of the store.

A task copies by recalling a lesson (`Hint.source`), by quoting the task before it (`Episode.follows`), or by running a
routine (`Episode.routine`). What is made of it can pass the copy on, so tasks are gone through oldest first. A `Trace`
stands in for one that was pruned. A copy that names no source is known by its words, and goes if no task that stays
accounts for it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from sqlmodel import Session, col, delete, func, select

from backseat_backend.episode.corrections import corrections_by_task
from backseat_backend.episode.quotes import OPENING, own_words
from backseat_backend.episode.redaction import Copied, Redaction, mask_words, words_in
from backseat_backend.policy.lessons import LEFT_OUT
from backseat_shared.prompt.hints import Hint
from backseat_shared.routines.routine import Routine
from backseat_shared.routines.templates import names_in, parts_of
from backseat_shared.store.store import Store
from backseat_shared.tables import (
    Episode,
    Event,
    Lesson,
    Permit,
    RoutineVersion,
    Signal,
    Source,
    StoredRoutine,
    Trace,
    Turn,
    Wording,
)


def _hints_by_episode(session: Session) -> defaultdict[str, list[Hint]]:
    found = defaultdict[str, list[Hint]](list)
    query = select(Turn.episode_id, col(Turn.hints)).where(func.json_array_length(Turn.hints) > 0)
    for episode_id, hints in session.exec(query):
        found[episode_id] += hints
    return found


def _teachers_by_line(session: Session) -> defaultdict[str, set[str]]:
    """Returns the episodes from which a hint may have come, by the hint's line."""
    found = defaultdict[str, set[str]](set)
    for episode_id, remark, call in session.exec(select(Lesson.episode_id, col(Lesson.remark), col(Lesson.call))):
        for hint in (Hint(remark or ""), Hint(call=call)):
            found[hint.line].add(episode_id)
    return found


def sources_of(store: Store, episodes: Iterable[Episode]) -> dict[str, set[str]]:
    """Returns the ids of the episodes and routines that each has copied from, by its own id."""
    with store.session() as session:
        hints, teachers = _hints_by_episode(session), _teachers_by_line(session)
    found = {}
    for episode in episodes:
        taught_by = ({hint.source} if hint.source else teachers[hint.line] for hint in hints[episode.id])
        found[episode.id] = {*filter(None, (episode.follows, episode.routine))}.union(*taught_by) - {episode.id}
    return found


def _wording_of(routine: Routine) -> set[str]:
    """Returns the words that a run's task can have from the routine."""
    return words_in([text for text, _, _ in parts_of(routine.sentence)], routine.examples)


def _drop_quote(routine: Routine) -> Routine:
    return routine.model_copy(update={"sentence": own_words(routine.sentence)})


class Copies:
    """All that the store holds of some forgotten episodes, outside of them. The caller has the store's lock."""

    def __init__(self, store: Store, gone: Collection[str], routines: Collection[str] = ()) -> None:
        """Finds the copies. `gone` are episodes, pruned ones too. `routines` go whatever they were made of."""
        self._store, self._gone = store, {*gone}
        self._corrections = corrections_by_task(store)
        self._tasks = {e.id: e for e in store.episodes() if not (e.revisits or e.session or e.id in self._gone)}
        with store.session() as session:
            self._hints, self._teachers = _hints_by_episode(session), _teachers_by_line(session)
            self._traces = session.exec(select(Trace)).all()
            self._versions = session.exec(select(RoutineVersion).order_by(col(RoutineVersion.number))).all()
            self._made_of = dict(session.exec(select(StoredRoutine.id, col(StoredRoutine.episode_id))).all())
            calls = select(Lesson.episode_id, col(Lesson.call))
            self._taught_words = words_in([call for source, call in session.exec(calls) if source not in self._gone])
        self._derived = defaultdict[str, list[str]](list)
        for trace in self._traces:
            self._derived[trace.episode_id].append(trace.id)

        self.redactions: dict[str, Redaction] = {}
        """The redaction of each task that stays and holds a copy, by the task's id, oldest first."""
        self.turns: set[str] = set()
        """The ids of those turns of theirs that change."""
        self.pruned: set[str] = set()
        """The ids of the pruned episodes, turns and batches, and of the deleted routines, that held a copy."""
        self.routines: set[str] = set()
        """The ids of the routines that are deleted whole."""
        self._reached: set[str] = set()
        self._lost: set[str] = set()
        self._masked: dict[str, frozenset[str]] = {}

        for source in (*gone, *routines):
            self._follow_traces(source)
        self._drop_versions(e for e in self._versions if e.routine_id in routines or self._source_of(e) in self._gone)
        for episode in self._tasks.values():
            self._plan_redaction(episode)

    @property
    def retitled(self) -> set[str]:
        return {episode_id for episode_id, each in self.redactions.items() if each.is_retitled}

    @property
    def touched_routines(self) -> set[str]:
        """The ids of the routines, deleted ones too, that lose a version, a wording or some of their words."""
        sources = {*self._gone, *self.redactions}
        with self._store.session() as session:
            worded = session.exec(select(Wording.routine_id, col(Wording.episode_id))).all()
        made = ((each.routine_id, self._source_of(each)) for each in self._versions)
        return {routine for routine, source in (*worded, *made) if source in sources} | (self._reached - self._gone)

    def _source_of(self, version: RoutineVersion) -> str | None:
        return version.episode_id if version.parent_id else self._made_of[version.routine_id]

    def _follow_traces(self, source: str) -> None:
        waiting = [source]
        while waiting:
            if (each := waiting.pop()) not in self._reached:
                self._reached.add(each)
                self.pruned.update(self._derived[each])
                waiting += self._derived[each]

    def _drop_versions(self, versions: Iterable[RoutineVersion]) -> None:
        """Notes that these versions go, and with them those that were built on them."""
        self._lost.update(each.id for each in versions)
        for version in self._versions:
            if version.id in self._lost or version.parent_id in self._lost:
                self._lost.add(version.id)
                self._follow_traces(version.routine_id)
                if version.parent_id is None:
                    self.routines.add(version.routine_id)

    def _is_copy(self, hint: Hint, episode: Episode) -> bool:
        if hint.source:
            return hint.source in self._gone or bool(words_in(hint) & self._masked.get(hint.source, set()))
        if teachers := self._teachers.get(hint.line):
            return teachers <= self._gone
        if hint.words == LEFT_OUT or episode.routine:  # or it is the step of a routine that was stuck
            return episode.routine in self._reached
        if hint.call is None:
            return True
        # A call is put in the terms of its own task and page. What it types beyond those is from some lesson.
        typed = words_in(getattr(hint.call, "message", None)) - words_in(episode.task) - self._taught_words
        for turn in self._store.turns(episode.id) if typed else ():
            typed -= words_in(turn.observation)
            if hint in turn.hints:
                break
        return bool(typed)

    def _loses_quote(self, episode: Episode) -> bool:
        if OPENING not in episode.task:
            return False
        if (source := episode.follows) in self._tasks:
            return source in self.redactions and self.redactions[source].is_retitled
        return source is None or source in self._reached or source not in self._derived.get(source, ())

    def _from_routine(self, episode: Episode, turns: Sequence[Turn]) -> tuple[set[str], set[str]]:
        """Returns the words that go with the task's routine: those that its task can have, and all."""
        versions = [each for each in self._versions if each.routine_id == episode.routine]
        if not versions:  # it was deleted earlier, so any word may be its
            return words_in(episode.task), words_in(episode.task, [turn.calls for turn in turns if turn.routine])
        lost = [each.body for each in versions if each.id in self._lost]
        kept = words_in([each.body for each in versions if each.id not in self._lost])
        return set().union(*map(_wording_of, lost)) - kept, words_in(lost) - kept

    def _plan_redaction(self, episode: Episode) -> None:
        hints = [hint for hint in self._hints[episode.id] if self._is_copy(hint, episode)]
        task = own_words(episode.task) if self._loses_quote(episode) else episode.task
        by_routine = episode.routine in self._reached
        if not hints and task == episode.task and not by_routine:
            return
        family = [episode.id, *self._corrections.get(episode.id, ())]
        turns = [turn for each in family for turn in self._store.turns(each)]
        words = words_in(episode.task.partition(OPENING)[2]) if task != episode.task else set()
        seen = words_in([turn.observation for turn in turns[:1]])
        if by_routine:
            wording, steps = self._from_routine(episode, turns)
            task, words = mask_words(task, wording - seen), words | steps
        redaction = Redaction.plan(episode, turns, Copied(task, hints, words, by_routine))
        changed = {turn.id for turn in turns if redaction.has_spread or redaction.changes_to(turn)}
        if changed or redaction.changes_to(episode):
            self.redactions[episode.id] = redaction
            self.turns |= changed
        if redaction.has_spread:
            self._masked |= dict.fromkeys(family, redaction.words)
            self._follow_traces(episode.id)
            unsaid = words_in(episode.task) - words_in(task, [turn.observation for turn in turns])
            made = (each for each in self._versions if self._source_of(each) == episode.id)
            self._drop_versions([each for each in made if self._holds(each.body, redaction.words | unsaid)])

    @staticmethod
    def _holds(routine: Routine, words: Collection[str]) -> bool:
        """Tells whether the routine has one of these words, or a parameter, that dropping its quote does not mend."""
        unquoted = _drop_quote(routine)
        return names_in(unquoted.sentence) != names_in(routine.sentence) or not words_in(unquoted).isdisjoint(words)

    def erase(self) -> None:
        """Redacts the tasks, newest first, so that if this is cut short the sources of the rest are still there."""
        for episode_id, redaction in reversed(self.redactions.items()):
            with self._store.session() as session:
                self._redact(session, redaction, [episode_id, *self._corrections.get(episode_id, ())])
                session.commit()
        with self._store.session() as session:
            session.exec(delete(StoredRoutine).where(col(StoredRoutine.id).in_(self.routines)))
            session.exec(delete(RoutineVersion).where(col(RoutineVersion.id).in_(self._lost)))
            session.commit()

    def spent_traces(self) -> list[Trace]:
        """Returns the traces that lead from a forgotten source to a copy."""
        return [each for each in self._traces if each.episode_id in self._gone or each.episode_id in self.routines]

    def _redact(self, session: Session, redaction: Redaction, family: Sequence[str]) -> None:
        episodes = session.exec(select(Episode).where(col(Episode.id).in_(family))).all()
        redaction.apply(*episodes)
        for table in (Turn, Lesson, Event, Signal):
            redaction.apply(*session.exec(select(table).where(col(table.episode_id).in_(family))).all())
        if not redaction.has_spread:
            return
        # A judge puts what it read in words of its own, so it is asked again.
        session.exec(delete(Signal).where(col(Signal.episode_id).in_(family), col(Signal.source) == Source.JUDGE))
        for episode in episodes:
            episode.sqlmodel_update({"judged_by": None, "extracted": 0})
        for permit in session.exec(select(Permit).where(col(Permit.episode_id).in_(family))).all():
            if words_in(permit.label) & redaction.words:
                session.delete(permit)
        if redaction.is_retitled:
            session.exec(delete(Wording).where(col(Wording.episode_id).in_(family)))
        self._mend_routines(session, session.get_one(Episode, redaction.episode_id))
        lessons = session.exec(select(Lesson.site, Lesson.profile).where(col(Lesson.episode_id).in_(family)))
        self._store.lessons.settle(session, set(lessons))

    def _mend_routines(self, session: Session, episode: Episode) -> None:
        """Drops the quote from the sentence of a routine that stays. One that goes is made again, if it can be."""
        made = {routine_id for routine_id, source in self._made_of.items() if source == episode.id}
        if made & self.routines:
            episode.compiled = False
        if self.redactions[episode.id].is_retitled:
            for version in session.exec(select(RoutineVersion).where(col(RoutineVersion.routine_id).in_(made))).all():
                version.body = _drop_quote(version.body)
