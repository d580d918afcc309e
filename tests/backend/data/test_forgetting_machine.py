"""Random histories against a real backend, with a marker word in each input. See `simulated_browser`."""

import asyncio
import json
import os
import shutil
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from hypothesis import HealthCheck, Phase, event, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from backseat_backend.cli.data import export
from backseat_shared.errors import BackseatError
from backseat_shared.settings import Settings
from backseat_shared.store.store import Store
from simulated_browser import MARKER, Backend, every_job_is_the_same

SITES = st.sampled_from(["shop.test", "shop.test", "shop.test", "bank.test"])
MOVES = st.lists(st.sampled_from(["type", "allow", "remark", "allow", "thumb", "leave"]), min_size=1, max_size=3)
PICKS = st.integers(0, 30)
EXAMPLES = int(os.environ.get("HISTORIES", "5"))


@dataclass
class Task:
    sites: set[str]
    is_private: bool
    stored_sites: set[str] = field(default_factory=set)
    id: str = ""
    title: str = ""
    markers: set[str] = field(default_factory=set)
    corrections: set[str] = field(default_factory=set)
    is_stored: bool = False
    is_forgotten: bool = False


class History(RuleBasedStateMachine):
    def __init__(self, empty_home):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp(dir=empty_home.parent))
        self.home = shutil.copytree(empty_home, self.folder / "home")
        self.runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self.backend = Backend(Store(self.home))
        self.run, self.store = self.runner.run, self.backend.store
        self.run(self.backend.start())
        self.tasks, self.unstored_sites, self.banned, self.exports, self.count = [], set(), set(), {}, 0

    def teardown(self):
        self.run(self.backend.stop())
        self.runner.close()
        self.store.engine.dispose()
        shutil.rmtree(self.folder)

    def new_marker(self):
        self.count += 1
        return "zq" + "".join("bcdfghjklm"[int(digit)] for digit in f"{self.count:04}")

    def marker(self, task, is_correction=False):
        marker = self.new_marker()
        if not task.is_private:
            task.markers.add(marker)
            task.stored_sites |= task.sites
            task.corrections.update([marker] if is_correction else [])
        else:
            self.banned.add(marker)
        return marker

    @property
    def running(self):
        return self.tasks[-1] if self.backend.is_running else None

    def heed_switches(self):
        """Call this before whatever makes the running task write."""
        if task := self.running:
            task.is_private |= bool(task.sites & self.unstored_sites)

    def stored(self, pick):
        stored = {each.id for each in self.store.episodes()}
        tasks = [each for each in self.tasks if each.id in stored and each is not self.running]
        return tasks[pick % len(tasks)] if tasks else None

    def play(self, moves, ends):
        task, backend = self.running, self.backend
        for move in moves:
            if not self.running:
                return
            self.heed_switches()
            if move == "allow":
                self.run(backend.allow())
            elif move == "remark":
                self.run(backend.remark(f"Mention {self.marker(task, True)} in the Note"))
            elif move == "type":
                self.run(backend.type(self.marker(task, True)))
            elif move == "thumb":
                self.run(backend.thumb_down())
            else:
                task.sites.add("bank.test")
                self.heed_switches()
                self.run(backend.leave_for("bank.test", self.marker(task)))
        if ends:
            self.finish()

    def finish(self):
        self.heed_switches()
        self.run(self.backend.finish())

    @initialize(move=st.sampled_from(["remark", "type"]), follows=st.booleans(), moves=MOVES, ends=st.booleans())
    def teach_and_recall(self, move, follows, moves, ends):
        self.task("shop.test", False, [move, "allow"], True)
        self.task("shop.test", follows, moves, ends)

    @rule(site=SITES, follows=st.booleans(), moves=MOVES, ends=st.booleans())
    def task(self, site, follows, moves, ends):
        self.finish()
        last = self.tasks[-1] if follows and self.tasks and not self.tasks[-1].is_forgotten else None
        is_private = site in self.unstored_sites or bool(last and not self.store.episode(last.id))
        self.tasks.append(task := Task({site}, is_private, is_stored=not is_private))
        task.title = f"Order tea for {self.marker(task)}" + (f" (Already done: {last.title})" if last else "")
        task.id = self.run(self.backend.begin(task.title, site, self.marker(task), follows=last and last.id))
        self.play(moves, ends)

    @precondition(lambda self: self.running)
    @rule(moves=MOVES, ends=st.booleans())
    def go_on(self, moves, ends):
        self.play(moves, ends)

    @rule(pick=PICKS, turn=PICKS, by_remark=st.booleans(), of_a_lesson=st.booleans())
    def correct_later(self, pick, turn, by_remark, of_a_lesson):
        if not (task := self.stored(pick)):
            return
        turns = [each["id"] for each in self.run(self.backend.get(f"episodes/{task.id}"))["turns"]]
        if of_a_lesson:
            turns = [e["turn_id"] for e in self.run(self.backend.get("lessons")) if e["episode_id"] == task.id] or turns
        marker = self.new_marker()
        calls = [{"name": "write", "target": "Note", "message": marker}]
        revision = {"remark": f"Mention {marker} in the Note"} if by_remark else {"calls": calls}
        answer = self.run(self.backend.post(f"turns/{turns[turn % len(turns)]}/correction", revision, may_refuse=True))
        if answer is None or task.stored_sites & self.unstored_sites:
            self.banned.add(marker)
        else:
            task.markers.add(marker)
            task.corrections.add(marker)

    @rule(pick=PICKS, keep=st.sampled_from(["discard", "always", "once"]))
    def decide_on_a_lesson(self, pick, keep):
        if lessons := self.run(self.backend.get("lessons")):
            self.run(self.backend.post(f"lessons/{lessons[pick % len(lessons)]['id']}", {"keep": keep}, True))

    @rule(pick=PICKS, moves=MOVES, ends=st.booleans())
    def make_a_routine_and_run_it(self, pick, moves, ends):
        self.finish()
        if not (source := self.stored(pick)) or source.sites != {"shop.test"}:
            return
        self.run(self.backend.post(f"episodes/{source.id}/saved", {"saved": True}))
        self.run(self.backend.post(f"episodes/{source.id}/routine", {}))
        for routine in self.store.routines.usable()[:1]:
            self.tasks.append(task := Task({"shop.test"}, is_private=False, is_stored=True))
            options = {"routine_id": routine.id, "values": routine.body.examples}
            task.id = self.run(self.backend.begin("Run", "shop.test", self.marker(task), **options))
            task.title = self.backend.status["task"]
            event(f"a routine ran: {any(turn.routine for turn in self.store.turns(task.id))}")
            self.play(moves, ends)

    @rule(site=st.sampled_from(["bank.test", "shop.test"]), switch=st.sampled_from(["store", "train", "blocked"]))
    def flip(self, site, switch):
        if switch == "blocked":  # a block leaves nothing to do but stop, so it is lifted again
            self.run(self.backend.switch(site, blocked=True))
            self.finish()
            self.run(self.backend.switch(site, blocked=False))
        elif switch == "train":
            self.run(self.backend.switch(site, train=not self.store.sites.rules().allow("train", [site])))
        else:
            self.unstored_sites ^= {site}
            self.run(self.backend.switch(site, store=site not in self.unstored_sites))

    @rule()
    def restart(self):
        self.heed_switches()
        self.run(self.backend.restart())

    def lessons(self):
        """A remark's call is the agent's doing, and may hold a copy."""
        self.backend.catch_up()
        forgotten = {marker for task in self.tasks if task.is_forgotten for marker in task.markers}
        told = {e.id: (e.keep, e.remark or e.call.model_dump_json()) for e in self.store.lessons.all()}
        return {name: lesson for name, lesson in told.items() if forgotten.isdisjoint(MARKER.findall(lesson[1]))}

    def totals(self):
        self.backend.catch_up()
        days = self.run(self.backend.get("progress"))["days"]
        return sum((Counter({name: day[name] for name in day if name != "name"}) for day in days), Counter())

    @rule()
    def prune(self):
        episodes, age = self.store.episodes(), timedelta(days=40)
        self.store.save(*(each.sqlmodel_update({"started_at": each.started_at - age}) for each in episodes))
        before = self.totals(), self.lessons()
        self.run(self.backend.post("storage", {"retention_days": 30, "quota_gb": None}))
        self.store.save(*(e.sqlmodel_update({"started_at": e.started_at + age}) for e in self.store.episodes()))
        assert (self.totals(), self.lessons()) == before

    @rule()
    def export(self):
        folder = self.folder / f"export-{len(self.exports)}"
        try:
            export(Settings(home=self.home), folder, None, [], [])
        except BackseatError as error:
            assert "no stored turn" in str(error)
        else:
            (folder / "train/mine.txt").write_text("The user's own")
            self.exports[folder] = self.corrections()

    def forget(self, what, tasks):
        tasks = [each for each in tasks if each.is_stored and not each.is_forgotten]
        count = len(self.store.episodes([each.id for each in tasks]))
        for task in tasks:
            task.is_forgotten = task.is_private = True
            self.banned |= task.markers
        before = self.lessons()
        notice = self.run(self.backend.post("forget", what))["text"]
        event(f"copies: {'copied' in notice}, exports: {'export' in notice}, in mid-task: {bool(self.running)}")
        assert notice.startswith(f"Forgot {count} task")
        assert self.lessons() == before
        assert self.totals()["tasks"] == sum(each.is_stored and not each.is_forgotten for each in self.tasks)
        if self.running in tasks:
            self.finish()

    @rule(pick=PICKS, moves=MOVES)
    def forget_a_task(self, pick, moves):
        if tasks := [each for each in self.tasks if not each.is_forgotten]:
            task = tasks[pick % len(tasks)]
            self.forget({"episode_id": task.id}, [task])
            self.no_file_holds_what_it_must_not()
            self.play(moves, False)

    @rule(site=st.sampled_from(["bank.test", "bank.test", "shop.test", None]))
    def forget_a_site(self, site):
        seen = [each for each in self.tasks if site is None or site in each.stored_sites]
        self.forget({"site": site} if site else {"everything": True}, seen)

    def corrections(self):
        return {marker for task in self.tasks if not task.is_forgotten for marker in task.corrections}

    @invariant()
    def no_file_holds_what_it_must_not(self):
        for path in filter(Path.is_file, self.folder.rglob("*")):
            found = self.banned.intersection(MARKER.findall(path.read_bytes().decode("latin-1").lower()))
            assert not found, f"{path.relative_to(self.folder)} holds {found}: {self.backend.rows_with(found)}"

    @invariant()
    def every_other_correction_is_there(self):
        turns = [turn for each in self.store.episodes() for turn in self.store.turns(each.id) if turn.actor == "user"]
        assert self.corrections() <= {*MARKER.findall(str([(turn.remark, turn.calls) for turn in turns]))}
        for folder, corrections in self.exports.items():
            lines = [line for path in folder.glob("train/*.jsonl") for line in path.read_text().splitlines()]
            told = [(row["remark"], row["calls"]) for row in map(json.loads, lines) if row["actor"] == "user"]
            assert corrections & self.corrections() <= {*MARKER.findall(str(told))}
            assert (folder / "train/mine.txt").exists()


def test_nothing_forgotten_or_unstored_is_in_any_file_and_no_other_correction_is_lost(store, monkeypatch):
    every_job_is_the_same(monkeypatch)
    store.engine.dispose()
    options = settings(max_examples=EXAMPLES, stateful_step_count=20, phases=[Phase.generate])
    options = settings(options, suppress_health_check=[*HealthCheck])
    run_state_machine_as_test(lambda: History(store.home), settings=options)
