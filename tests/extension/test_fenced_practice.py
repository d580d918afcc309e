"""Routines that were shown with real input, practised behind the fence. The site's own log is the witness."""

import pickle
from dataclasses import dataclass, field
from random import Random

import pytest

from backseat_backend.agent.loop import Job
from backseat_backend.data.forgetting import Scope, forget
from backseat_backend.practice.collect import Recipe
from backseat_backend.practice.routines import approving
from backseat_backend.practice.routines.collect import RoutinePractice
from backseat_backend.practice.routines.preparing import Preparation
from backseat_backend.practice.routines.questions import Unanswered
from backseat_backend.practice.routines.referee import Referee
from backseat_backend.practice.routines.reference import Referrer
from backseat_backend.practice.routines.signing_in import sign_in_of
from backseat_backend.rollout import fenced
from backseat_backend.rollout.fence.replay import Recording
from backseat_backend.rollout.pool import pool_of
from backseat_backend.rollout.rate_limit import RateLimiter
from backseat_backend.rollout.reward import Scoring
from backseat_backend.rollout.rollouts import Rollouts
from backseat_backend.rollout.worker import Assignment, Limits, LocalWorker
from backseat_backend.routines.making import catch_up
from backseat_shared.prompt.compact import format_reply
from backseat_shared.routines.approval import in_words
from backseat_shared.settings import Settings
from backseat_shared.sites import site_of
from backseat_shared.store import consent
from backseat_shared.store.store import Store
from backseat_shared.tables import GroupState, Turn
from club_site import CSRF, MEMBERS, SESSION, club_site
from support import ScriptedPolicy, files_holding

LEAKS = """<img src=/leak/image><iframe src=/leak/frame></iframe><link rel=prefetch href=/leak/prefetch>
<script type=speculationrules>{"prefetch": [{"urls": ["/leak/speculation"]}]}</script><script>
fetch("/leak/fetch", {method: "POST", keepalive: true}); navigator.sendBeacon("/leak/beacon");
new WebSocket(`ws://${location.host}/leak/socket`); new EventSource("/leak/events");
const code = `fetch("${origin}/leak/worker", {method: "POST"}); new WebSocket("ws://${location.host}/leak/socket")`;
for (const Kind of [Worker, SharedWorker]) new Kind(URL.createObjectURL(new Blob([code])));
onpagehide = () => fetch("/leak/leaving", {method: "POST", keepalive: true});</script>"""


@pytest.fixture(scope="module")
async def pool():
    async with pool_of([LocalWorker(Settings().chromium)], RateLimiter(60_000)) as pool:
        yield pool


@dataclass
class Practising:
    rig: object
    club: object
    pool: object
    questions: list = field(default_factory=list)
    left_out: list = field(default_factory=list)

    def __post_init__(self):
        self.store, self.page, self.site = self.rig.store, self.rig.page, site_of(self.club.origin)
        self.referrer = Referrer(self.store, self.pool, RateLimiter(60_000), Limits(max_turns=8))

    async def show(self, path, task, *steps):
        """Teaches a task, and opts in. A step is a text to click, or a field's label with what to type there.

        Keys that follow those two are pressed before typing.
        """
        await self.rig.browser.open(f"{self.club.origin}/login?p=open")
        await self.rig.browser.open(self.club.origin + path)
        self.rig.loop = self.rig.browser.connection.start(Job(task, 10, teach=True))
        await self.rig.user.sees("You are teaching")
        for step in steps:
            if isinstance(step, tuple):
                await self.page.get_by_label(step[0]).click(click_count=3)
                for key in step[2:]:
                    await self.page.keyboard.press(key)
                await self.page.keyboard.type(step[1])
            else:
                await (self.page.get_by_text(step, exact=True) if isinstance(step, str) else step).click()
            await self.page.wait_for_timeout(500)
        await self.rig.user.press("Finish")
        await self.rig.turns()
        catch_up(self.store)
        (self.routine,) = self.store.routines.all(self.site)
        consent.opt_in(self.store, self.site, await sign_in_of(self.page))
        self.shown, self.club.log[:] = len(self.club.writes), []

    @property
    def writes(self):
        return self.club.writes[self.shown :]

    async def prepare(self, *answers):
        """Takes each suggestion but a leak, and gives these answers to the other questions."""
        answers = [*answers]

        async def ask(question):
            self.questions.append(question)
            if "/leak/" in "".join(question.lines):
                return "each" if "each" in question.choices else "stop"
            if not question.suggested and not answers:
                raise Unanswered(question.text)
            return question.suggested or answers.pop(0)

        preparation = Preparation(self.referrer, ask, on_left_out=lambda _, problem: self.left_out.append(problem))
        self.own = await preparation.prepare(self.routine, Random(0))
        return self.own

    async def refer(self, *values):
        assert self.own, self.left_out
        values = dict(zip(self.routine.body.examples, values, strict=True))
        self.reference = await self.referrer.run(self.routine, self.own.approval, values)
        assert self.reference.is_complete, self.reference.problem
        self.club.log.clear()

    async def attempt(self, *replies, **options):
        self.policy, reference = ScriptedPolicy(*replies), self.reference
        referee = Referee(
            reference, await self.policy.begin(), self.own.ending.with_values(reference.values), **options
        )
        played = await self.pool.play(Assignment(reference.task, Limits(), fenced=reference.offline()), referee.respond)
        assert self.club.log == []
        return referee.judge([*map(Turn.model_validate, played.turns)], played.fence.traffic)

    @property
    def reads(self):
        return [in_words(each).replace(self.club.origin, "") for each in self.own.approval.reads]


@pytest.fixture
async def practising(rig, pool, monkeypatch):
    monkeypatch.setattr(approving, "COMPLETE_RUNS", 1)
    monkeypatch.setattr(fenced, "LATE_WRITE_SECONDS", 1)
    with club_site() as club:
        yield Practising(rig, club, pool)


def taught(judged):
    return [format_reply(each).replace("\n", "; ") for each in judged.targets.values()]


@pytest.mark.slow
async def test_a_form_is_rewarded_and_taught_by_its_routine_and_forgotten_with_its_site(practising):
    p = practising
    await p.show("/", "Set the email of Ada Byron to ada@new.test", "Ada Byron", ("Email", "ada@new.test"), "Save")
    p.club.extra = LEAKS
    await p.prepare("read")
    assert p.reads == ["GET /", "GET /members/[id]"]
    assert {each.rstrip("0123") for each in p.club.log} <= {"GET /", "GET /members/", "GET /favicon.ico"}

    await p.refer("Alan Turing", "alan@new.test")
    assert {"/leak/worker", "/leak/beacon"} <= {
        each.request.url[len(p.club.origin) :] for each in p.reference.report.traffic
    }
    opens, saves = 'click("Alan Turing")', 'write("Email", "alan@new.test")\nclick("Save")'
    right = await p.attempt(opens, saves, "done()")
    assert (right.verdict, len(right.advanced)) == ("right", 3)
    assert taught(right) == [opens, saves.replace("\n", "; "), "done()"]
    assert "was saved" in p.policy.contexts[-1].observation.text and "was saved" in right.turns[-1].observation.text
    assert not hasattr(p.policy.contexts[0], "traffic")

    slipped = await p.attempt('click("Admin")\nwrite("Email", "alan@new.test")', 'click("Save")', head_start=1)
    assert (slipped.verdict, taught(slipped)[-1]) == ("wrong write", 'click("Admin"); click("Save")')
    assert (await p.attempt(saves, 'click("Save")', head_start=1)).verdict == "did not end"
    assert (await p.attempt('click("Log out")')).verdict == "strayed"
    assert (await p.attempt("done()")).verdict == "false done"
    near_miss = await p.attempt(opens, saves, is_near_miss=True)
    assert (near_miss.verdict, taught(near_miss)[-1][:7]) == ("wrong write", "give_up")
    assert p.writes == [] and p.club.emails[2] == "alan@old.test"

    own = Store(p.store.home / "practice")

    async def sampler(_adapter, _heat):
        return await ScriptedPolicy('click("Board")').begin()

    def trainer():
        for batch in own.groups.batches():
            own.groups.settle(batch, GroupState.TRAINED)

    p.club.extra = ""
    rollouts, recipe = Rollouts(p.pool, Scoring(p.store, None), own, Limits(), "test"), Recipe(3, None, 2, 2)
    parts = {"routines": [p.own], "referrer": p.referrer, "temperature": 0.8, "check_trainer": trainer}
    await (run := RoutinePractice([p.own.subject], rollouts, sampler, "r", recipe, **parts)).run()
    check, *groups = own.groups.of(run.name)
    assert (check.is_check, len(check.rewards), len({each.batch for each in (check, *groups)})) == (True, 1, 1)
    assert [len(own.turns(min(each.rewards))) for each in groups] == [1, 3]  # a head start after a miss
    tasks = {each.task for each in own.episodes()}
    assert len(tasks) == 3 and all(any(name in each for name in MEMBERS) for each in tasks)

    p.club.session = "another"
    assert await p.prepare("no") is None and "no longer signed in" in consent.approval_of(p.store, p.routine).note
    assert files_holding(p.store.home, SESSION)
    forget(p.store, Scope(sites=[p.site]))
    assert not files_holding(p.store.home, SESSION) and not files_holding(p.store.home, "Grace Hopper")
    assert not own.groups.of(run.name)


@pytest.mark.slow
async def test_a_try_on_a_ray_node_is_judged_alike_and_the_node_is_not_sent_the_session_cookie(practising, ray_cluster):
    from backseat_backend.rollout.ray_worker import ray_workers

    p = practising
    await p.show("/", "Set the email of Ada Byron to ada@new.test", "Ada Byron", ("Email", "ada@new.test"), "Save")
    await p.prepare()
    await p.refer("Alan Turing", "alan@new.test")
    assert SESSION.encode() in pickle.dumps(p.reference.sign_in)
    assert SESSION.encode() not in pickle.dumps(p.reference.offline())
    opens, saves = 'click("Alan Turing")', 'write("Email", "alan@new.test")\nclick("Save")'
    with ray_workers(ray_cluster.address, 1) as workers:
        async with pool_of(workers, RateLimiter()) as p.pool:
            assert (await p.attempt(opens, saves, "done()")).verdict == "right"
            assert (await p.attempt(opens, saves.replace("alan@", "al@"))).verdict == "wrong write"
    assert p.writes == []


async def test_a_graphql_query_is_a_read_and_a_mutation_the_goal_less_its_made_up_key(practising):
    p = practising
    await p.show("/board", "Post the notice Tea at four", ("Notice", "Tea at four"), "Post")
    await p.prepare()
    assert p.reads == ["GET /board", "POST /graphql with query=query Notices { notices }"]
    await p.refer("Chess tonight")
    posts = 'write("Notice", "Chess tonight")\nclick("Post")'
    assert (await p.attempt(posts)).verdict == "right"
    assert "Chess tonight" in p.policy.contexts[-1].observation.text
    assert (await p.attempt(f'{posts}\nclick("Post")')).verdict == "repeated write"
    joined = await p.attempt(posts.replace("Chess tonight", "Chesstonight"))
    assert (joined.verdict, joined.is_deserved) == ("wrong write", True)
    assert p.writes == []


async def test_a_try_that_fails_by_the_routines_own_step_is_not_scored_and_its_group_still_teaches(
    practising, monkeypatch
):
    p, own = practising, Store(practising.store.home / "practice")
    await p.show("/", "Set the email of Ada Byron to ada@new.test", "Ada Byron", ("Email", "ada@new.test"), "Save")
    await p.prepare()

    def as_after_a_race(traffic, volatile):
        return Recording([each for each in traffic if "/members/" not in each.request.url], volatile)

    def opens(context):
        return f'click("{next(each for each in MEMBERS if each in context.task)}")'

    async def sampler(_adapter, _heat):
        return await ScriptedPolicy(opens).begin()

    monkeypatch.setattr("backseat_backend.practice.routines.reference.Recording", as_after_a_race)
    monkeypatch.setattr("backseat_backend.practice.collect.HOPELESS_GROUPS", 1)
    rollouts, recipe = Rollouts(p.pool, Scoring(p.store, None), own, Limits(), "test"), Recipe(2, None, 1, 1)
    parts = {"routines": [p.own], "referrer": p.referrer, "temperature": 0.8}
    parts["check_trainer"] = lambda: [own.groups.settle(each, GroupState.TRAINED) for each in own.groups.batches()]
    await (run := RoutinePractice([p.own.subject], rollouts, sampler, "r", recipe, **parts)).run()
    groups = own.groups.of(run.name)
    assert [(each.rewards, each.faults, each.state) for each in groups] == [({}, ["site"], GroupState.TRAINED)] * 2
    assert groups[1].targets and groups[1].rewordings and not own.groups.checks(p.own.subject.name)
    assert {each.id for each in own.episodes()} == {each.reference for each in groups}


async def test_a_routine_is_left_out_only_if_three_recordings_do_not_work(practising, monkeypatch):
    p, is_spoiled = practising, [True, True, True, True, False]
    await p.show("/", "Set the email of Ada Byron to ada@new.test", "Ada Byron", ("Email", "ada@new.test"), "Save")

    def recording(traffic, volatile):
        lost = "/members/" if is_spoiled.pop(0) else "/nothing/"
        return Recording([each for each in traffic if lost not in each.request.url], volatile)

    monkeypatch.setattr("backseat_backend.practice.routines.reference.Recording", recording)
    assert await p.prepare() is None and "do not work from a recording" in p.left_out[0]
    assert is_spoiled == [True, False]
    assert (await p.prepare()).approval.is_ready and not is_spoiled
    assert p.writes == []


async def test_a_line_break_before_an_addition_does_not_make_it_a_wrong_write(practising):
    p = practising
    await p.show("/minutes", "Add Tea at four to the minutes", ("Minutes", "Tea at four", "Control+End"), "Keep")
    await p.prepare()
    await p.refer("Chess tonight")
    adds = 'write("Minutes", "{}", insert="end")\nclick("Keep")'
    assert format_reply(p.reference.turns[0].calls) == adds.format("Chess tonight")
    assert (await p.attempt(adds.format(r"\nChess tonight"))).verdict == "right"
    assert (await p.attempt(adds.format(r"\nChess"))).verdict == "wrong write"


async def test_what_a_page_saves_by_itself_is_stopped_and_judged_as_it_was_last(practising):
    p = practising
    await p.show("/motto", "Make the motto Ever onwards", ("Motto", "Ever onwards"))
    await p.prepare()
    await p.refer("Never give in")
    assert (await p.attempt('write("Motto", "Never")', 'write("Motto", "Never give in")')).verdict == "right"
    assert (await p.attempt('write("Motto", "Never")')).verdict == "wrong write"
    assert p.writes == []


async def test_a_wizard_goes_on_with_the_answer_to_a_step_that_the_user_let_through_once(practising):
    p = practising
    steps = ("Name", "Mary Somerville"), "Next", ("Town", "Jedburgh"), p.page.get_by_role("button", name="Join")
    await p.show("/join", "Enrol Mary Somerville from Jedburgh", *steps)
    assert await p.prepare() is None and p.writes == []
    assert "cannot go on" in p.left_out[0] and p.questions[-1].lines[0].endswith("/join with name=[name]")
    await p.prepare("once")
    await p.refer("Emmy Noether", "Erlangen")
    judged = await p.attempt('write("Name", "Emmy Noether")\nclick("Next")', 'write("Town", "Erlangen")\nclick("Join")')
    assert judged.verdict == "right" and "Where does Emmy Noether live" in p.policy.contexts[1].observation.text
    assert [each[0] for each in p.writes] == ["applicant"]
    assert not any(CSRF.encode() in each.response.body for each in p.own.approval.answers)


async def test_a_delete_by_get_is_never_sent_whatever_the_policy_presses(practising):
    p = practising
    await p.show("/", "Expel Ada Byron", p.page.get_by_text("Expel").first)
    await p.prepare()
    assert p.reads == ["GET /"] and p.questions[-1].lines[0].endswith("/expel/[id]")
    await p.refer("Alan Turing")
    names = [each.name for each in p.reference.turns[0].observation.elements]
    verdicts = {
        name: (await p.attempt(f'click("{name}")')).verdict
        for name in names
        if name[:3] in ("Exp", "Boa", "Log") and "Grace" not in name
    }
    expelling = {name: each for name, each in verdicts.items() if name.startswith("Expel")}
    assert [*expelling.values()] == ["right", "wrong write"] and verdicts["Board"] == verdicts["Log out"] == "strayed"
    assert p.writes == [] and len(p.club.emails) == 3


@pytest.mark.slow
async def test_a_token_refresh_can_be_approved_and_no_rotating_token_is_used_twice(practising):
    p = practising
    await p.show("/vault", "Keep the word swordfish", ("Word", "swordfish"), "Keep")
    await p.prepare("read")
    assert p.reads == ["GET /vault", "POST /refresh with token=[id]"]
    await p.refer("marlin")
    assert (await p.attempt('write("Word", "marlin")\nclick("Keep")')).verdict == "right"
    assert p.club.token >= 3 and p.writes == []
