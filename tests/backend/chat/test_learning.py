import asyncio
import json
import re

import openai
import pytest

from backseat_backend.data.forgetting import Scope, forget
from backseat_backend.signals.extractor import unextracted
from backseat_backend.signals.tool_results import read_state
from backseat_shared.settings import Settings
from backseat_shared.store import adapters
from backseat_shared.store.agents import add_agent, remove_agent
from backseat_trainer.service import chat_trainer
from backseat_trainer.service.agents import AgentTrainers
from examples import gui, shell, swe, tools
from examples.session import Agent
from support import TEXT_MODEL, backseat, until

REMARK = "Too long. Answer in one short sentence."


@pytest.fixture(scope="module")
def pupils(open_door):
    return AgentTrainers(open_door.store, Settings(), lambda: None, only_the_browser=False)


async def teach(door, pupils):
    await until(lambda: not unextracted(door.store))
    return await asyncio.to_thread(pupils.teach, at_once=True)


@pytest.mark.parametrize(("example", "name"), [(tools, "helper"), (shell, "helper"), (swe, "helper"), (gui, "default")])
@pytest.mark.slow
async def test_each_example_runs_and_is_trained_on(door, pupils, monkeypatch, example, name):
    monkeypatch.setattr(chat_trainer, "FEWEST_STEPS", 1)
    with openai.OpenAI(base_url=door.client.base_url, api_key=door.client.api_key) as client:
        await asyncio.gather(*(asyncio.to_thread(example.play, Agent(client, name), seed) for seed in range(3)))
    assert await teach(door, pupils)
    (row,), merits = adapters.history(door.store, agent=name), door.store.signals.weighed()[0]
    assert {*row.trained_on} & {*merits} and row.losses and {each.status for each in door.store.episodes()} == {"done"}
    assert not adapters.history(door.store) and adapters.serving_version(door.store) == "starter"


@pytest.mark.slow
async def test_a_remark_changes_only_its_own_agent_and_can_be_rolled_back_and_forgotten(
    door, pupils, tmp_path, monkeypatch
):
    monkeypatch.setattr(chat_trainer, "LEARNING_RATE", 1e-3)  # so that one remark is enough

    async def reply(agent):
        return (await door.ask("Tell me about bees.", model=agent, max_tokens=48)).choices[0]

    before = await door.ask("Tell me about bees.", "s", max_tokens=48)
    await door.tell(completion_id=before.id, remark=REMARK)
    assert not await asyncio.to_thread(pupils.teach, at_once=True), "the session is still open"
    await door.tell(model="helper", session_id="s", session_done=True)
    assert await teach(door, pupils) and not await teach(door, pupils)
    assert (before.choices[0].finish_reason, (await reply("helper")).finish_reason) == ("length", "stop")
    assert (await reply("other")).message == before.choices[0].message

    await door.tell(completion_id=before.id, reward=-1)
    assert await teach(door, pupils), "later feedback on a learned turn is news"
    listed = json.loads(backseat(door.store.home, "adapters", "--agent", "helper", "--json").stdout)
    assert [each["turns"] for each in listed] == [0, 1, 1] and listed[0]["version"] == "base"
    backseat(door.store.home, "export", tmp_path / "lora", "--agent", "helper", "--adapter", "serving")
    assert "SmolLM2" in (tmp_path / "lora/adapter_config.json").read_text()
    backseat(door.store.home, "adapters", "rollback", "base", "--agent", "helper")
    assert (await reply("helper")).message == before.choices[0].message and not await teach(door, pupils)
    forget(door.store, Scope(agents=["helper"]))
    assert not [*(door.store.home / "adapters").iterdir()] and not door.store.episodes()


@pytest.mark.slow
async def test_the_gate_refuses_an_update_that_wrecks_the_language(door, pupils, monkeypatch):
    monkeypatch.setattr(chat_trainer, "LEARNING_RATE", 0.3)
    await door.tell(completion_id=(await door.ask("Hi", "s", done=True)).id, reward=-1)
    assert await teach(door, pupils)
    (row,) = adapters.history(door.store, agent="helper")
    assert "forgot too much" in row.verdict and (await door.ask("Hi")).system_fingerprint == "base"


async def test_an_agent_whose_model_is_gone_stops_only_itself(door, pupils, tmp_path):
    await door.tell(completion_id=(await door.ask("Hi", "s", done=True, model="other")).id, reward=-1)
    add_agent(door.store, "other", str(tmp_path))
    with pytest.raises(openai.InternalServerError, match="Cannot load the model"):
        await door.ask("Hi", model="other")
    assert not pupils.teach(at_once=False) and ("other", str(tmp_path)) not in pupils.enrol()
    assert remove_agent(door.store, "other") and await door.ask("Hi")


def test_agents_are_added_listed_and_removed(store, tmp_path):
    assert backseat(store.home, "agents", "add", "Shell", "--model", TEXT_MODEL).returncode == 0
    listed = json.loads(backseat(store.home, "agents", "--json").stdout)
    assert listed[1:] == [{"name": "shell", "model": TEXT_MODEL, "adapter": "base"}]
    assert "browser agent's" in backseat(store.home, "agents", "add", "browser", "--model", TEXT_MODEL).stderr
    assert backseat(store.home, "agents", "token").stdout.strip() == (store.home / "token").read_text()
    assert [backseat(store.home, "agents", "remove", "shell").returncode for _ in range(2)] == [0, 1]


def test_the_shell_and_the_code_stay_in_their_folder(tmp_path):
    (folder := tmp_path / "scratch").mkdir()
    for command in ("touch ../a", f"touch {tmp_path}/a", "touch a; touch ../a", "ls ..", "cp -s x y", "sh", ""):
        assert shell.run_in(folder, command).startswith("Error")
    assert shell.run_in(folder, "touch a.txt") == "exit code: 0"
    assert sorted(tmp_path.rglob("*")) == [folder, folder / "a.txt"]
    assert swe.is_arithmetic("max(a, b) if a > 0 else -b", ("a", "b"))
    refused = ("open('x')", "a.real", "print(a)", "9**9**9", "a\nb", "(a,) * 999", "a +", "1 if b else exit()")
    assert not any(swe.is_arithmetic(each, ("a", "b")) for each in refused)


@pytest.mark.parametrize(("operator", "is_solved"), [("+", True), ("-", False)])
def test_the_software_examples_test_passes_only_with_the_right_line(monkeypatch, operator, is_solved):
    def step(session):
        names = re.search(r"add\((\w), (\w)\)", session._messages[0]["content"]).groups()
        assert read_state(session._tools["fix"](operator.join(names)))[1] == (1 if is_solved else -1)

    monkeypatch.setattr(swe.Session, "step", step)
    assert swe.play(Agent(None, "", learns=False), 0) == is_solved
