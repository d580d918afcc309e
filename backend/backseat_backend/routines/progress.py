"""How far a run of a routine has come, also where the user or a model did some of its steps."""

from collections.abc import Iterable, Sequence

from backseat_shared.routines.expectations import looks_as_expected, wrong_record
from backseat_shared.routines.grounding import Grounded, ground, is_at, is_filling, wrong_field
from backseat_shared.routines.lists import unroll
from backseat_shared.routines.moves import Move
from backseat_shared.routines.page import Page
from backseat_shared.routines.patterns import shows
from backseat_shared.routines.places import read
from backseat_shared.routines.repair import Repair
from backseat_shared.routines.routine import Routine, Step, Values
from backseat_shared.routines.rows import Missing
from backseat_shared.routines.templates import slots_in


class Progress:
    """Tracks a run's place in its plan. An index counts in the plan, which has a list's steps once for each item."""

    def __init__(self, routine: Routine, values: Values) -> None:
        self.routine, self.plan = routine, unroll(routine, values)
        self.values = dict(values)
        """The parameters' values, and those that have been read off pages."""
        self._unread = {name: "\ufffd" for step in routine.steps for name in step.reads}
        self.cursor = 0
        self.settled: set[int] = set()
        """Steps after the cursor that need no doing."""
        self.filled: list[int] = []
        """The steps whose fields are on the page in view, and not yet sent."""
        self.first_page: str | None = None
        """The address of the list whose pages the routine has turned, for as long as it is in that list."""
        self.repairs: list[Repair] = []

    @property
    def is_finished(self) -> bool:
        return self.cursor == len(self.plan)

    def step(self, index: int) -> Step:
        return self.plan[index].step

    def each_values(self, index: int) -> list[Values]:
        """Returns the values for a step: once, or for a step after a list's own, once for each item."""
        item = self.plan[index].item if index < len(self.plan) else {}
        values = {**self._unread, **self.values, **item}
        lists = [each.name for each in self.routine.parameters if each.is_list and each.name not in item]
        firsts = {**values, **{name: values[name].split("\n")[0] for name in lists}}
        return [firsts, *({**firsts, name: each} for name in lists for each in values[name].split("\n")[1:])]

    def values_at(self, index: int) -> Values:
        return self.each_values(index)[0]

    def has_values(self, index: int) -> bool:
        step = self.step(index)
        return slots_in([step.call, step.element and (step.element.label, step.element.row)]) <= {*self.values}

    def read_values(self, index: int, page: Page) -> Missing | None:
        """Reads what the step takes from its page, if that is about the right record."""
        step = self.step(index)
        for name, place in step.reads.items():
            reason = wrong_record(step.record, self.values_at(index), page)
            if isinstance(text := Missing(reason) if reason else read(place, self.values_at(index), page), Missing):
                return text
            self.values[name] = text
        return None

    def pending(self) -> list[int]:
        """Returns the steps that are still to do, up to and with the next that writes."""
        rest = [index for index in range(self.cursor, len(self.plan)) if index not in self.settled]
        return rest[: next((at + 1 for at, index in enumerate(rest) if self.step(index).writes), None)]

    def advance(self, index: int) -> None:
        """Notes that the step is done, and so all before it."""
        step = self.step(index)
        if step.expects.address != step.address:
            self.first_page = None
        if step.writes or step.expects.address != step.address:
            self.filled.clear()
        elif step.kept or is_filling(step):
            self.filled.append(index)
        self.cursor = max(self.cursor, index + 1)
        self.settle([])

    def settle(self, indexes: Iterable[int]) -> None:
        self.settled.update(indexes)
        while self.cursor in self.settled:
            self.cursor += 1

    def is_on_track(self, page: Page) -> bool:
        """Tells whether the page is the one that the next step was shown on. Only there may a control be renamed."""
        if self.first_page or is_at(self.step(self.cursor).address, self.values_at(self.cursor), page):
            return True
        moved = (at for at in reversed(range(self.cursor)) if self.step(at).expects.address != self.step(at).address)
        last = next(moved, None)
        return last is not None and looks_as_expected(self.step(last).expects, self.values_at(last), page)

    def objection(self, index: int, page: Page) -> str | None:
        """Checks the record and every field exactly, before a step that writes."""
        if page.observation.dialog:
            return None
        records = (wrong_record(self.step(index).record, values, page) for values in self.each_values(index))
        kept = [at for at in self.filled if self.step(at).kept]
        fields = (wrong_field(self.step(at), self.values_at(at), page) for at in kept)
        return next(filter(None, (*records, *fields)), None)

    def _fits(self, index: int, page: Page) -> bool:
        if not self.has_values(index) or self.step(index).element is None:
            return False
        step, values = self.step(index), self.values_at(index)
        is_found = isinstance(ground(step, values, page, may_be_renamed=False), Grounded)
        return is_found and not wrong_record(step.record, values, page)

    def join(self, page: Page, *, same_ids: bool) -> bool:
        """Starts at the step that fits the page, if all before it only lead there. False if none does."""
        if not self.plan:
            return is_at(self.routine.start, self.values_at(0), page, same_ids=True)
        first = self.step(0)
        if first.call.name == "goto_url" or is_at(first.address, self.values_at(0), page, same_ids=same_ids):
            return True
        for index in range(1, len(self.plan)):
            before, step = self.step(index - 1), self.step(index)
            if before.writes or before.reads or is_filling(before) or slots_in(before.call) or before.repeats:
                break
            naming = slots_in([(e.label, e.row) for at in range(index) if (e := self.step(at).element)])
            is_there = step.address != before.address and naming <= slots_in(step.address)
            if is_there and is_at(step.address, self.values_at(index), page, same_ids=True) and self._fits(index, page):
                self.cursor = index
                return True
        return False

    def _step_of(self, move: Move) -> tuple[int, bool] | None:
        """Returns the pending step whose field, choice or control the move went to, and whether it did the same."""
        for index in filter(self.has_values, self.pending()):
            found = ground(self.step(index), self.values_at(index), move.before)
            if not isinstance(found, Grounded):
                continue
            own, other = found.element, move.element
            if found.call == move.call:
                return index, True
            is_rival = own and other and own.role == other.role == "radio" and own.group == other.group
            if is_filling(self.step(index)) and own and other and (is_rival or own.name == other.name):
                return index, False
        return None

    def _note_repair(self, moves: Sequence[Move], before: int, replaces: Sequence[int] = ()) -> None:
        number = self.plan[before].number if before < len(self.plan) else len(self.routine.steps) + 1
        self.repairs.append(Repair([*moves], self.values_at(before), number, [self.plan[at].number for at in replaces]))

    def follow(self, moves: Sequence[Move], page: Page) -> list[tuple[int, Page]]:
        """Takes in what somebody else did. Returns the writing steps that they made, each with the page before it."""
        written: list[tuple[int, Page]] = []
        extra: list[Move] = []
        for move in moves:
            self.filled = [at for at in self.filled if not self._was_refilled(at, move)]
            if not self.is_finished:
                self.read_values(self.cursor, move.before)
            pending, found = self.pending(), self._step_of(move)
            sends = move.has_sent and move.call.name != "write" and bool(pending) and self.step(pending[-1]).writes
            if found is None and not (sends and self._is_its_page(pending[-1], move.before)):
                extra.append(move)
                continue
            index, is_same = found or (pending[-1], False)
            if is_filling(self.step(index)) and not self.step(index).writes:
                self._note_repair(extra, self.cursor)
                if not is_same:
                    self._note_repair([move], index, [index])
                self.settle([index])
            else:
                passed = [at for at in pending if at < index]
                if is_same:
                    self._note_repair(extra, index, passed)
                else:
                    self._note_repair([*extra, move], index, [*passed, index])
                if self.step(index).writes:
                    written.append((index, move.before))
                self.advance(index)
            extra = []
        if extra and not self.is_finished:
            self._go_on_after(extra, page)
        return written

    def _is_its_page(self, index: int, page: Page) -> bool:
        return is_at(self.step(index).address, self.values_at(index), page) or self._fits(index, page)

    def _was_refilled(self, index: int, move: Move) -> bool:
        found = ground(self.step(index), self.values_at(index), move.before)
        own, other = found.element if isinstance(found, Grounded) else None, move.element
        return bool(own and other and (own.name == other.name or (own.group is not None and own.group == other.group)))

    def _go_on_after(self, moves: Sequence[Move], page: Page) -> None:
        """Lets the moves replace the steps before the first that fits the page. No value may be passed over."""
        pending = self.pending()
        said = " ".join(f"{each.call.model_dump()} {each.element.name if each.element else ''}" for each in moves)
        if self.has_values(pending[0]) and self.step(pending[0]).element is None:
            self._note_repair(moves, self.cursor)
            return
        for at, index in enumerate(pending):
            if self._fits(index, page):
                self._note_repair(moves, index, pending[:at])
                self.cursor = index
                return
            step, values = self.step(index), self.values_at(index)
            typed = [values[name] for name in slots_in(step.call) if name in values]
            if step.reads or not all(shows(said, each) for each in typed):
                break
            is_last = index == len(self.plan) - 1
            if is_last and not step.writes and looks_as_expected(step.expects, values, page):
                self._note_repair(moves, index, pending)
                self.advance(index)
                return
        self._note_repair(moves, self.cursor)
