"""`backseat eval` through the real extension. Every address is one of the test's own servers."""

import json
import os
import signal
import socket
import subprocess
from dataclasses import replace

import pytest

from backseat_backend.cli.evaluate import pin_policy
from backseat_backend.envs.task_files import Task
from backseat_backend.evaluation.runner import Evaluation
from backseat_backend.harness.local_site import local_site
from backseat_backend.rollout.results import Cause
from backseat_backend.signals.judge import make_judge
from backseat_shared.prompt.context import Context
from backseat_shared.settings import load_settings
from backseat_shared.sites import site_of
from backseat_shared.store.adapters import STARTER_FOLDER, publish, serving_adapter
from backseat_shared.store.store import Store
from scripted_endpoint import (
    STALL,
    Answer,
    calls,
    completion,
    done,
    error,
    native,
    scripted_endpoint,
    task_of,
    text_of,
    verdict,
)
from support import BACKSEAT, backseat, element, environment, observation, until

PAGE = """<!doctype html><title>Shop</title><p>Sencha costs little.</p>
<script>window.first = !document.cookie && !localStorage.seen; document.cookie = localStorage.seen = "seen=1"</script>
<button onclick="window.bought = true">Buy</button> <a href="/other" target="_blank">More</a>"""
WORDS = {True: "SUCCESS", False: "FAILURE"}
BUY = calls(native("click", target="Buy"))


@pytest.fixture
def endpoint():
    """As the policy it plays `scripts[task]`, and repeats the last reply. As the judge it likes the word `good`."""
    with scripted_endpoint() as server:

        def answer(request):
            if "tools" not in request:
                said = json.loads(text_of(request))["final_answer"]
                return completion(content="Hm.") if said == "odd" else verdict(request, WORDS[said == "good"])
            script = server.scripts[task_of(request)]
            return script.pop(0) if len(script) > 1 else script[0]

        server.scripts, server.answer = {}, answer
        yield server


@pytest.fixture
def site():
    with local_site() as site:
        site.put("/other", "<!doctype html><title>Other</title><p>More teas.</p>")
        site.url = site.put("/", PAGE)
        yield site


def write_tasks(tmp_path, rows):
    path = tmp_path / "tasks.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def flags(endpoint):
    return ["--endpoint", endpoint.url, "--model", "big", "--max-turns", "2"]


async def evaluation(store, endpoint, seconds=120, **settings):
    settings = load_settings(**{"endpoint": endpoint.url, "model": "big", "max_turns": 3, **settings})
    return Evaluation(settings, store, await pin_policy(settings, store), make_judge(settings), seconds)


async def attempt(store, endpoint, url, *script, seconds=120, **fields):
    endpoint.scripts["Go"] = list(script)
    return await (await evaluation(store, endpoint, seconds)).attempt(Task("t", "Go", url, **fields))


@pytest.mark.slow
def test_a_file_is_scored_in_three_ways_reported_by_cause_and_resumed(store, endpoint, site, tmp_path):
    endpoint.scripts = {
        "Price": [done("It is 4 euros.")],
        "Buy": [BUY, done()],
        "Browse": [done("bad")],
        "Ramble": [completion(content="Well.")],
        "Wonder": [done("odd")],
    }
    rows = [{"id": name, "task": name, "url": site.url.removeprefix("http://")} for name in endpoint.scripts]
    rows[0]["answer"], rows[1]["checker"] = ["4 euros", "hidden-answer"], "window.bought && window.first"
    arguments = ["eval", write_tasks(tmp_path, rows), *flags(endpoint)]
    first = backseat(store.home, *arguments, "--json")
    report = json.loads(first.stdout)
    assert (first.returncode, report["successes"], report["scored"], report["interval"]) == (0, 2, 4, [0.15, 0.85])
    assert report["failures"] == {"wrong_result": 1, "malformed_replies": 1}
    assert report["left_out"] == {"judge_silent": 1}
    assert [result["scored_by"] for result in report["results"]] == ["answer", "checker", "judge", None, None]
    sent = json.dumps(endpoint.requests)
    assert "hidden-answer" not in sent and "window.bought" not in sent
    assert not store.episodes()
    assert [episode.reward for episode in Store(store.home / "evaluation").episodes()] == [1, 1, 0, 0, None]

    # Only the changed row and the one that was left out run again, though every row has moved.
    endpoint.scripts = {"Price": [done("It is 4 euros.")], "Wonder": [done("good")]}
    rows[0]["answer"] = "5 euros"
    write_tasks(tmp_path, rows[::-1])
    second = backseat(store.home, *arguments)
    assert second.stdout.splitlines() == [
        "Success: 2 of 5, 40.0% (95% interval 11.8% to 76.9%)",
        "Failed, and counted: 3",
        "  wrong result: 2",
        "  malformed replies: 1",
    ]


@pytest.mark.slow
async def test_ctrl_c_loses_only_the_task_in_flight_and_fresh_starts_over(store, endpoint, site, tmp_path):
    endpoint.scripts = {"One": [done("a")], "Two": [Answer([STALL])]}
    path = write_tasks(tmp_path, [{"task": name, "url": site.url, "answer": "a"} for name in endpoint.scripts])
    output = tmp_path / "out" / "results.jsonl"
    arguments = ["eval", path, *flags(endpoint), "--output", str(output), "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*BACKSEAT, *arguments], env=environment(store.home), start_new_session=True, **pipes) as run:
        try:
            await until(lambda: len(endpoint.requests) == 2, 240)
            assert "Another evaluation" in backseat(store.home, *arguments).stderr
        finally:
            os.killpg(run.pid, signal.SIGINT)  # as a terminal does
        printed, said = run.communicate(timeout=120)
    assert run.returncode == 130 and "Traceback" not in said
    assert [json.loads(printed)[name] for name in ("successes", "not_run")] == [1, 1]
    before = output.read_text()

    endpoint.scripts["One"] = [done("b")]
    assert json.loads(backseat(store.home, *arguments, "--limit", "1").stdout)["successes"] == 1
    assert json.loads(backseat(store.home, *arguments, "--only", "1", "--fresh").stdout)["successes"] == 0
    assert output.with_name("results.jsonl.1.old").read_text() == before


def test_it_gives_up_when_every_task_fails_alike(store, endpoint, site, tmp_path):
    path = write_tasks(tmp_path, [{"task": "Go", "url": site.url}] * 5)
    result = backseat(store.home, "eval", path, *flags(endpoint), BACKSEAT_CHROMIUM="no-such-browser")
    assert result.returncode == 1 and "no-such-browser" in result.stderr
    assert "Left out of the rate: 3\n  browser failed: 3\nNot run yet: 2 of 5" in result.stdout


@pytest.mark.parametrize(
    ("row", "more", "cause"),
    [({"url": ""}, [], "line 2: it has no URL"), ({}, [], "can be scored"), ({}, ["--judge-model", "m"], "needs")],
)
def test_bad_input_is_refused_before_any_model_or_browser_starts(tmp_path, site, row, more, cause):
    good = {"task": "Go", "url": site.url}
    result = backseat(tmp_path / "home", "eval", write_tasks(tmp_path, [good, good | row]), *more)
    assert (result.returncode, result.stdout) == (1, "") and not (tmp_path / "home").exists()
    assert result.stderr.startswith("Error: ") and cause in result.stderr


@pytest.mark.parametrize(
    ("script", "fields", "cause"),
    [
        ([BUY, calls(native("hover", target="Buy")), calls(native("scroll"))], {"checker": "true"}, Cause.TURNS),
        ([Answer([STALL])], {"seconds": 1}, Cause.TIME),
        ([error(400, "No")], {}, Cause.ENDPOINT),
        ([calls(native("give_up", reason="No way"))], {"checker": "true"}, Cause.WRONG),
        ([done()], {"checker": "document.querySelector('#receipt').hidden"}, Cause.WRONG),
        ([done()], {"checker": "window.bought &&"}, Cause.CHECKER),
        ([calls(native("click", target="More")), done()], {"checker": "document.title == 'Other'"}, None),
    ],
)
@pytest.mark.slow
async def test_how_a_task_ends_decides_its_cause(store, endpoint, site, script, fields, cause):
    result = await attempt(store, endpoint, site.url, *script, **fields)
    assert result.cause == cause, result.detail
    assert result.success is {None: True, Cause.ENDPOINT: None, Cause.CHECKER: None}.get(cause, False)
    assert Store(store.home / "evaluation").episode(result.episode).ended_at


async def test_a_site_that_is_down_is_not_the_policys_failure(store, endpoint, site):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        refused = await attempt(store, endpoint, f"http://127.0.0.1:{unused.getsockname()[1]}/", done())
    missing = await attempt(store, endpoint, f"{site.origin}/gone", done(), answers=("4",))
    assert [(each.success, each.cause) for each in (refused, missing)] == [(None, Cause.SITE)] * 2
    assert "404" in missing.detail


async def test_a_miniwob_page_gives_its_own_task_and_reward(store, endpoint):
    def answer(request):
        has_acted = any(each["role"] == "tool" for each in request["messages"])
        return done() if has_acted else calls(native("click", target=task_of(request).split('"')[1]))

    endpoint.answer = answer
    task = Task("t", "", "", miniwob=("click-button", 1))
    solved = await (await evaluation(store, endpoint)).attempt(task)
    endpoint.answer = lambda request: done()
    idle = await (await evaluation(store, endpoint)).attempt(task)
    assert (solved.success, idle.success) == (True, False) and solved.task.startswith("Click on the")


@pytest.mark.parametrize("switch", [{"blocked": True}, {"send": False}])
async def test_a_site_that_the_user_rules_out_is_not_opened(store, endpoint, switch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        store.sites.switch(site_of(url), **switch)
        result = await attempt(store, endpoint, url, done("good"))
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert (result.success, result.cause, endpoint.requests) == (None, Cause.SITE_RULE, [])
    assert not Store(store.home / "evaluation").sites.rules().allow("send", [site_of(url)])


async def test_no_judge_is_sent_an_episode_that_came_upon_a_private_site(store, endpoint, site):
    with local_site() as private:
        url = private.put("/", PAGE)

        def answer(request):
            store.sites.switch(site_of(url), send=False)
            return done("good")

        endpoint.answer = answer
        result = await attempt(store, endpoint, site.put("/away", f"<script>location.replace('{url}')</script>"))
    assert (result.cause, len(endpoint.requests)) == (Cause.SITE_RULE, 1)


async def test_with_storing_off_a_result_holds_nothing_from_the_page(store, endpoint, site):
    store.sites.switch(site_of(site.url), store=False)
    result = await attempt(store, endpoint, site.url, done("good"))
    assert result.success and not any(text in result.model_dump_json() for text in ("good", "bears it out"))
    kept = Store(store.home / "evaluation")
    assert not kept.episodes() and not [*kept.home.rglob("*.jpg")]


async def test_results_are_kept_apart_by_all_that_they_depend_on(store, endpoint, site):
    task = Task("t", "Go", site.url)
    changes = [{}, {"model": "other"}, {"max_turns": 9}, {"seconds": 9}, {"judge_model": "wise"}]
    evaluations = [await evaluation(store, endpoint, **change) for change in changes]
    keys = [each.key(task) for each in evaluations] + [evaluations[0].key(replace(task, repeat=1))]
    assert len(set(keys)) == len(keys)
    answered = replace(task, answers=("4",))
    assert evaluations[0].key(answered) == evaluations[-1].key(replace(answered, id="renamed", line=9))


async def test_the_users_adapter_serves_and_stays_while_a_newer_one_is_published(store, model):
    starter = await pin_policy(load_settings(), store, model)
    files = {path.name: path.read_bytes() for path in STARTER_FOLDER.glob("adapter_*")}
    files["adapter_model.safetensors"] = files["adapter_model.safetensors"][:-4] + bytes(4)
    publish(store, files, serving_adapter(store, model.revision).lineage)
    newer = await pin_policy(load_settings(), store, model)
    assert (starter.adapter, newer.adapter) == ("starter", "v1") and starter.identity != newer.identity
    reply = await (await starter.begin())(Context("Press Go", [], observation(element("Go")), None))
    assert reply.record["adapter"] == "starter"
