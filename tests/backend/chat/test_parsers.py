"""What is read without a model: a reply's text, and the state that followed it."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backseat_backend.chat.grammar import CALL_TAIL, call_head
from backseat_backend.chat.stream_parser import StreamParser
from backseat_backend.signals.extractor import ask_judge, extract
from backseat_backend.signals.judge import make_judge
from backseat_backend.signals.tool_results import read_state
from backseat_shared.prompt.forms import CLOSE, OPEN
from backseat_shared.settings import Settings
from backseat_shared.tables import JudgeCheck, Question
from scripted_endpoint import scripted_endpoint, text_of, verdict
from support import store_session

STATES = {
    "cp: cannot stat 'a'\nExit code: 1": ("exit code", -1),
    "Process exited with code 0\nOutput:\nfine": ("exit code", 1),
    "[Command finished with exit code 127]": ("exit code", -1),
    "<returncode>2</returncode>": ("exit code", -1),
    '{"stdout": "", "ReturnCode": -9}': ("exit code", -1),
    "Traceback (most recent call last):\n  File 'a'\nKeyError: 1": ("traceback", -1),
    "old.log:\nTraceback (most recent call last):\nexit status 0": ("exit code", 1),
    "=== 1 failed, 3 passed in 0.12s ===\nexit code: 0": ("failed tests", -1),
    '{"output": "FAILED (errors=1)", "exit_code": 0}': ("failed tests", -1),
    "Ran 2 tests in 0.001s\n\nOK": ("passed tests", 1),
    "4 passed, 1 warning in 0.3s": ("passed tests", 1),
    '{"error": {"code": 404}}': ("tool error", -1),
    '{"success": false}': ("tool error", -1),
    "ValueError: no such city": ("tool error", -1),
    '{"ok": true, "error": null}': ("tool success", 1),
    '{"temperature": 12}': None,
    "Ran 0 tests in 0.000s\n\nOK": None,
    "Thanks! What does exit code 137 mean?": None,
    "Errors are part of life.": None,
    "3 failed payments were found": None,
}


@pytest.mark.parametrize(("state", "wanted"), STATES.items())
def test_a_rule_reads_a_state_however_it_was_saved(state, wanted):
    for text in (state, "\ufeff\r\n" + state.replace("\n", "\r\n") + "\r\n\r\n"):
        assert (read_state(text) or [None])[:2] == (wanted or [None])


@given(st.lists(st.sampled_from([*STATES, "[" * 2000, "9" * 5000]) | st.text(), max_size=4))
def test_failed_tests_count_against_a_turn_whatever_surrounds_them(lines):
    read_state("".join(lines))
    assert read_state("\n".join([*lines, "FAILED (failures=2)", *lines]))[:2] == ("failed tests", -1)


def read(text, stops, has_tools, size):
    reading, shown, spelled = StreamParser(stops, has_tools), "", text.encode()
    for start in range(0, len(spelled), size):
        reading.take(spelled[start : start + size])
        shown += reading.news()
        if reading.is_stopped:
            break
    return shown + reading.news(is_over=True), reading.calls()


@given(st.text("ab é€\n"), st.lists(st.text("ab€\n", min_size=1, max_size=3), max_size=3), st.integers(1, 5))
def test_words_end_before_the_first_stop_however_they_are_cut(text, stops, size):
    shown, calls = read(text, stops, False, size)
    assert shown == read(text, stops, False, 10_000)[0] and not calls and not any(each in shown for each in stops)
    assert shown == text or text.startswith(tuple(shown + each for each in stops))


@given(st.text("ab <"), st.lists(st.text() | st.sampled_from([CLOSE, OPEN, "STOP"]), max_size=3), st.integers(1, 5))
def test_calls_are_read_whatever_their_arguments_hold(words, values, size):
    calls = [("f", json.dumps({"text": each}, ensure_ascii=False)) for each in values]
    text = words + "\n".join(f"{OPEN}{call_head(name)}{arguments}{CALL_TAIL}" for name, arguments in calls)
    assert read(text, ["STOP"], True, size) == (words if words.strip() or not calls else "", calls)


async def test_the_judge_reads_only_what_no_rule_could(store):
    episode, turns = store_session(store, "exit code: 1", "No, I meant the other file.", None)
    with scripted_endpoint() as server:
        judge = make_judge(Settings(judge_endpoint=server.url, judge_model="judge"))
        counts = dict.fromkeys(["successes", "successes_found", "failures", "failures_found"], 9)
        store.save(*(JudgeCheck(judge=judge.name, question=each, trusted=True, **counts) for each in Question))
        server.answer = lambda request: verdict(
            request, "BAD" if len(server.requests) <= 3 else "Open the second file."
        )
        extract(store, episode)
        await ask_judge(store, judge, episode)
    merits = store.signals.weighed()[0]
    assert [(merits[each.id].reward, merits[each.id].hints) for each in turns[:2]] == [
        (-1, []),
        (-1, ["Open the second file."]),
    ]
    records = [json.loads(text_of(each)) for each in server.requests]
    assert [each["came_next"] for each in records] == [[["tool", "No, I meant the other file."]]] * 6
