"""Signals by rule and by a judge, drawn from a real store."""

from datetime import timedelta

import pytest

from backseat_backend.evaluation.judge_check import chance_of, check_judge, known_episodes
from backseat_backend.signals.extractor import ask_judge, extract, extracting
from backseat_backend.signals.judge import Judge, make_judge
from backseat_backend.signals.local import LocalVoice
from backseat_backend.signals.step_judge import majority
from backseat_shared.settings import Settings
from backseat_shared.tables import Event, JudgeCheck, Question, Signal, Source, new_id, now
from scripted_endpoint import completion, error, scripted_endpoint
from support import element, observation, store_episode, until

PAGE = observation(element("Gift", "checkbox"), element("Note", "textbox", value="old"), element("Send"), text="Order")
SEND, TICK = 'click("Send")', 'click("Gift")'


def drawn(store, episode):
    extract(store, episode)
    return [(each.source, each.kind, each.value) for each in store.signals.of(episode.id)]


def happen(store, episode, seconds=0, **payload):
    store.add_event(
        Event(id=new_id(), episode_id=episode.id, payload=payload, created_at=now() + timedelta(0, seconds))
    )


@pytest.mark.parametrize(
    ("story", "expected"),
    [
        ([("allowed", SEND)], [("user", "allowed", 1)]),
        ([("unattended", SEND), ("withdrawn", SEND)], []),
        ([("corrected", SEND), ("shown", TICK)], [("user", "done differently", -1)]),
        ([("rejected", SEND), ("remark", "Wrap it")], [("user", "rejected", -1), ("user", "remark", None)]),
        ([("unattended", 'ask_user("Wrap it?")'), ("remark", "Yes")], []),
    ],
)
def test_what_the_user_did_about_a_turn(store, story, expected):
    episode, _ = store_episode(store, "Order tea", PAGE, *story)
    assert drawn(store, episode) == expected
    assert all(each.reason for each in store.signals.of(episode.id))


@pytest.mark.parametrize(
    ("feedback", "text", "kind"),
    [
        ('failed: "Send" is covered', "Order", "error"),
        ("clicked; page changed", "Order\nThe postcode is required.", "validation"),
        ('clicked button "Send"; page unchanged', "Order", "no change"),
        ('clicked checkbox "Gift"; checked; page unchanged', "Order", None),
        ("clicked; page changed", "Order\nSent, with no errors.", None),
        ("unknown: the connection was lost", "Order\nError 502", None),
    ],
)
def test_what_the_page_did_counts_against_a_turn_but_never_becomes_a_hint(store, feedback, text, kind):
    episode, (turn,) = store_episode(store, "Order tea", PAGE, ("unattended", SEND))
    store.save(
        turn.sqlmodel_update({"feedback": [feedback], "next_observation": PAGE.model_copy(update={"text": text})})
    )
    assert drawn(store, episode) == [("page", kind, -1)] * bool(kind)
    assert not any(each.hint for each in store.signals.of(episode.id))


@pytest.mark.parametrize(
    ("reply", "event", "seconds", "undone"),
    [
        (SEND, {"type": "control", "undo": "back"}, 1, True),
        (SEND, {"type": "control", "undo": "back"}, 60, False),
        (TICK, {"type": "control", "undo": "keys"}, 1, True),
        (TICK, {"type": "acted", "call": {"name": "click", "target": "Gift"}}, 1, True),
        (TICK, {"type": "acted", "call": {"name": "click", "target": "Send"}}, 1, False),
        (
            'write("Note", "new")',
            {"type": "acted", "call": {"name": "write", "target": "Note", "message": "old"}},
            1,
            True,
        ),
    ],
)
def test_taking_a_turn_back_straight_after_outranks_having_allowed_it(store, reply, event, seconds, undone):
    episode, (turn, _) = store_episode(store, "Order tea", PAGE, ("allowed", reply), ("withdrawn", "done()"))
    store.save(turn.sqlmodel_update({"next_observation": PAGE.model_copy(update={"url": "http://shop.test/next"})}))
    happen(store, episode, seconds, **event)
    extract(store, episode)
    assert store.signals.weighed()[0][turn.id].reward == (-1 if undone else 1)


@pytest.mark.parametrize(
    ("again", "minutes", "complains"),
    [
        ("Please buy the green tea", 1, True),
        ("Order green tea", 1, False),
        ("Buy black tea", 1, False),
        ("Buy 2 green tea", 1, False),
        ("Please buy the green tea", 60, False),
    ],
)
def test_the_same_task_in_other_words_speaks_against_the_first_try(store, again, minutes, complains):
    first, _ = store_episode(store, "Order green tea", PAGE, ("unattended", "done()"))
    second, _ = store_episode(store, again, PAGE)
    store.save(second.sqlmodel_update({"started_at": now() + timedelta(minutes=minutes)}))
    extract(store, second)
    assert store.signals.weighed()[1] == ({first.id: 0} if complains else {})


def trust(store, name, trusted=True):
    counts = {"successes": 9, "successes_found": 9, "failures": 9, "failures_found": 9}
    store.save(*(JudgeCheck(judge=name, question=each, trusted=trusted, **counts) for each in Question))


@pytest.mark.parametrize("trusted", [True, False])
def test_the_user_outranks_the_judge_and_one_at_chance_counts_for_nothing(store, trusted):
    episode, (seen, unseen) = store_episode(store, "Order tea", PAGE, ("allowed", TICK), ("unattended", SEND))
    other, _ = store_episode(store, "Book a room", PAGE)
    happen(store, episode, type="rated", good=True)
    extract(store, episode)
    trust(store, "j", trusted)
    about = [(episode, seen.id, -1), (episode, unseen.id, -1), (episode, None, 0), (other, None, 0)]
    said = {"source": Source.JUDGE, "judge": "j", "kind": "vote", "reason": "r", "hint": "Try harder"}
    store.save(*(Signal(episode_id=each.id, turn_id=turn, value=value, **said) for each, turn, value in about))
    merits, outcomes = store.signals.weighed()
    assert (merits[seen.id].reward, merits[seen.id].hints, outcomes[episode.id]) == (1, [], 1)
    assert (unseen.id in merits, other.id in outcomes) == (trusted, trusted)


def test_a_majority_decides_a_tie_is_neutral_and_abstentions_do_not_count():
    votes = ([1, -1, -1], [1, None, None], [1, -1, None], [None] * 3)
    assert [*map(majority, votes)] == [-1, 1, 0, None]


def test_a_judge_beats_chance_only_by_telling_the_two_outcomes_apart():
    assert chance_of([(True, True)] * 3 + [(False, False)] * 3) == pytest.approx(1 / 20)
    assert chance_of([(True, True)] * 18 + [(False, True)] * 2) == 1
    assert chance_of([(True, None), (False, None)]) == 1


@pytest.fixture
def judged(store):
    with scripted_endpoint() as server:
        judge = make_judge(Settings(judge_endpoint=server.url, judge_model="j", endpoint_retries=0))
        trust(store, judge.name)

        def answer(request):
            code = request["messages"][0]["content"].split("the code ")[1].split(",")[0]
            text = server.answers.pop(0)
            return completion(content=text.format(code)) if text else error(500, "down")

        server.answer = answer
        yield server, judge


async def test_the_judge_votes_gives_hints_and_scores_the_outcome_where_nobody_else_has(store, judged):
    server, judge = judged
    story = [("allowed", TICK), ("unattended", SEND), ("unattended", "done()")]
    episode, turns = store_episode(store, "Order tea", PAGE, *story)
    server.answers += ["{}: BAD", "CODE-00000000: GOOD", "Hm.\n**{}: bad.**"]
    server.answers += ["{}: Write the note before sending", "{}: NONE", "{}: write the note before sending."]
    server.answers += ["No note.\n{}: FAILURE"]
    async with extracting(store, judge):
        await until(lambda: store.episodes()[0].judged_by)
    found = [each for each in store.signals.of(episode.id) if each.source == "judge"]
    assert [(each.turn_id, each.kind, each.value) for each in found] == [
        (turns[1].id, "vote", -1),
        (turns[1].id, "hint", None),
        (None, "outcome", 0),
    ]
    assert found[0].reason == "The judge's votes: bad, abstained, bad."
    assert not server.answers and not store.lessons.all()


async def test_a_judge_that_makes_no_sense_scores_nothing(store, judged):
    server, judge = judged
    episode, _ = store_episode(store, "Order tea", PAGE, ("unattended", SEND))
    server.answers += ["GOOD", None, "{0}: GOOD\n{0}: BAD", "SUCCESS", "Who knows"]
    await ask_judge(store, judge, episode)
    assert not server.answers and not store.signals.of(episode.id)


async def test_a_site_that_may_not_be_sent_is_not_judged(store, judged):
    server, judge = judged
    store_episode(store, "Order tea", PAGE, ("unattended", SEND))
    store.sites.switch("shop.test", send=False)
    async with extracting(store, judge):
        await until(lambda: store.episodes()[0].judged_by)
    assert server.requests == []


async def test_a_judge_is_checked_against_the_pages_own_reward(store, judged):
    server, judge = judged
    episodes = await known_episodes(store, 4, 0, Settings().chromium)
    assert [each.reward == 1 for each in episodes] == [True, False, True, False]
    server.answers += (["{}: GOOD"] * 3 + ["{}: SUCCESS"] + ["{}: BAD"] * 3 + ["{}: SUCCESS"]) * 4
    checks = await check_judge(judge, store, episodes * 2, lambda done: None)
    found = [(each.question, each.successes_found, each.failures_found, each.trusted) for each in checks]
    assert found == [("turn", 4, 4, True), ("outcome", 4, 0, False)]


async def test_the_local_model_as_a_judge_always_answers_in_the_form(store, model):
    episode, turns = store_episode(store, "Order tea", PAGE, ("unattended", SEND))
    assert await Judge(LocalVoice(model)).verdict(episode, turns, store.screenshots) is not None


@pytest.mark.parametrize(
    ("role", "after", "is_blamed"),
    [
        ("button", {"outline": [(-1, "ul.errorlist", ""), (0, "", "Dieses Feld ist zwingend.")]}, True),
        ("button", {"elements": [element("Ort", "textbox", marks=["invalid"])]}, True),
        ("button", {"outline": [(-1, "p.success", ""), (0, "", "Gespeichert.")]}, False),
        ("link", {"outline": [(-1, "span.failed", ""), (0, "", "Abgebrochen")]}, False),
    ],
)
def test_a_form_that_is_refused_in_another_language_counts_against_its_turn(store, role, after, is_blamed):
    page = observation(element("Ort", "textbox"), element("Send", role, form=0))
    episode, (turn,) = store_episode(store, "Bestellen", page, ("unattended", SEND))
    store.save(turn.sqlmodel_update({"next_observation": page.model_copy(update=after)}))
    assert drawn(store, episode) == [("page", "validation", -1)] * is_blamed


@pytest.mark.parametrize(("following", "is_credited"), [(SEND, True), ("wait()", False)])
def test_a_model_is_credited_when_the_stuck_routine_goes_on_after_its_turn(store, following, is_credited):
    episode, turns = store_episode(store, "Order tea", PAGE, ("unattended", TICK), ("unattended", following))
    store.save(turns[1].sqlmodel_update({"routine": "r"}))
    assert drawn(store, episode) == [("page", "routine went on", 1)] * is_credited
