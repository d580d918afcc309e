import json
from datetime import timedelta

import pytest

from backseat_backend.agent.late_correction import revisit
from backseat_backend.data.folders import bytes_in
from backseat_backend.data.forgetting import Scope, forget
from backseat_backend.data.pruning import prune
from backseat_backend.episode.transcript import Transcript, View
from backseat_backend.signals.extractor import extract, unextracted
from backseat_shared.prompt.compact import parse_reply
from backseat_shared.store import adapters
from backseat_shared.store.store import Store
from backseat_shared.tables import Actor, Episode, EpisodeStatus, Group
from backseat_trainer.service.lineage import AdapterLineage
from stored_tasks import ALLOWED, task_on
from support import backseat, files_holding, jpeg, observation, publish_knowing

BANK = Scope(sites=["bank.test"])


def test_a_forgotten_site_is_in_no_file_and_the_rest_stays(store):
    task_on(store, "shop.test", "marmalade")
    _, turns = task_on(store, "my.bank.test", "overdraft")
    revisit(store, turns[0].id, remark="mind the overdraft")
    practice, evaluation = Store(store.home / "practice"), Store(store.home / "evaluation")
    practised, _ = task_on(practice, "bank.test", "overdraft")
    practice.save(Group(run="r", number=0, subject="bank.test 1", base_revision="r", rewards={practised.id: 1}))
    task_on(evaluation, "bank.test", "overdraft")
    results = [{"url": "https://bank.test", "episode": None, "task": "overdraft"}, {"url": "", "episode": "kept"}]
    (path := evaluation.home / "results/a.jsonl.1.old").parent.mkdir()
    path.write_text("".join(json.dumps(each) + "\n" for each in results))
    store.sites.grant("bank.test", "profile")
    assert {"backseat.db-wal", path.name} <= {each.name for each in files_holding(store.home, "overdraft")}

    assert str(forget(store, BANK)).startswith("Forgot 1 task, and 2 episodes of practice or evaluation.")

    assert files_holding(store.home, "overdraft") == files_holding(store.home, "bank.test") == []
    (episode,), (lesson,) = store.episodes(), store.lessons.all()
    assert store.screenshots.get(store.turns(episode.id)[0].screenshot).endswith(b"marmalade")
    assert lesson.site == "shop.test" and json.loads(path.read_text()) == results[1]


def test_adapters_that_learned_from_it_are_deleted_and_none_is_published_later(store):
    (_, (_, shop)), (_, (_, bank)) = task_on(store, "shop.test", "a"), task_on(store, "bank.test", "b")
    _, (_, later) = task_on(store, "wiki.test", "c")
    first = publish_knowing(store, shop.id)
    publish_knowing(store, shop.id, bank.id, parent="v1")
    publish_knowing(store, shop.id, bank.id, later.id, parent="v2")
    adapters.pin(store, "v3")

    assert forget(store, BANK).adapters == ["v2", "v3"]

    assert [*(store.home / "adapters").iterdir()] == [first.folder] and adapters.pinned(store) is None
    with pytest.raises(adapters.KnowsTheForgotten):
        publish_knowing(store, shop.id, bank.id, parent="v1")
    assert publish_knowing(store, shop.id, later.id, parent="v1").version == "v4"


def test_what_was_rolled_back_beside_it_is_still_not_trained_on(store):
    (_, (_, shop)), (_, (_, bank)) = task_on(store, "shop.test", "a"), task_on(store, "bank.test", "b")
    publish_knowing(store, bank.id, "earlier")
    publish_knowing(store, bank.id, "earlier", shop.id, parent="v1")
    adapters.roll_back(store)
    forget(store, BANK)
    assert AdapterLineage(store, "r", {}).given_up() == {shop.id} and not [*(store.home / "adapters").iterdir()]


def test_an_adapter_that_practised_a_forgotten_task_goes_too(store):
    episode, _ = task_on(store, "shop.test", "marmalade")
    practised, _ = task_on(practice := Store(store.home / "practice"), "shop.test", "marmalade", source=episode.id[:8])
    practice.save(Group(run="r", number=0, subject="s", base_revision="r", rewards={practised.id: 1}, batch="b"))
    publish_knowing(store, "b")
    assert forget(store, Scope([episode.id])).adapters == ["v1"] and files_holding(store.home, "marmalade") == []


def test_a_lesson_that_the_forgotten_task_had_replaced_holds_again(store):
    task_on(store, "shop.test", "rent")
    newer, _ = task_on(store, "shop.test", "rent", [("corrected", 'click("Large")'), ("shown", 'click("Small")')])
    assert store.lessons.all()[0].replaced_by
    forget(store, Scope([newer.id]))
    assert [(each.call.target, each.replaced_by) for each in store.lessons.all()] == [("Large", None)]


def test_another_tasks_signal_does_not_go_on_quoting_it(store):
    first, _ = task_on(store, "shop.test", "the rent", ALLOWED)
    second, _ = task_on(store, "shop.test", "the rent", ALLOWED, task="Settle the rent")
    assert "asked again" in [each.kind for each in store.signals.of(first.id)]
    forget(store, Scope([second.id]))
    assert files_holding(store.home, "Settle the") == [] and unextracted(store) == [first.id]


def test_a_task_that_is_forgotten_while_it_runs_stores_no_more(store):
    view = View(observation(url="https://bank.test/", text="overdraft"), jpeg() + b"overdraft")
    transcript = Transcript(store, episode := Episode(task="Pay the overdraft", model="m"))
    turn = transcript.add(Actor.POLICY, view, calls=parse_reply("done()"))
    forget(store, BANK)
    transcript.set_next_state(turn, view)
    transcript.add(Actor.POLICY, view)
    transcript.end(EpisodeStatus.DONE, "overdraft")
    extract(store, episode)
    assert transcript.is_forgotten and files_holding(store.home, "overdraft") == []


def test_the_command_asks_first_and_everything_spares_the_block_list(store):
    task_on(store, "bank.test", "overdraft")
    publish_knowing(store)
    store.sites.switch("ads.test", blocked=True)
    assert "Add --yes" in backseat(store.home, "forget", "--everything").stderr and store.episodes()
    assert "No single task" in backseat(store.home, "forget", "--episode", "", "--yes").stderr
    assert "Forgot 1 task. Deleted adapter v1" in backseat(store.home, "forget", "--everything", "--yes").stderr
    assert files_holding(store.home, "overdraft") == [] and store.sites.rules().against("see") == ["ads.test"]


def test_retention_spares_what_the_user_taught_saved_or_marked(store):
    task_on(store, "shop.test", "marmalade", ALLOWED, days=40)
    kept = [
        task_on(store, "shop.test", "a", days=40),
        task_on(store, "shop.test", "b", [("rejected", 'click("Small")'), ("remark", "no")], days=40),
        task_on(store, "shop.test", "c", ALLOWED, days=40, saved=True),
        task_on(store, "shop.test", "d", ALLOWED, days=40, practise=True),
        task_on(store, "shop.test", "e", ALLOWED, days=40),
        task_on(store, "shop.test", "f", ALLOWED, days=20),
    ]
    later = revisit(store, kept[4][1][0].id, parse_reply('click("Large")'))
    assert (prune(store, None, None), prune(store, None, 30)) == (0, 1)
    assert {each.id for each in store.episodes()} == {later.id, *(episode.id for episode, _ in kept)}
    assert not [each for each in files_holding(store.home, "marmalade") if each.suffix != ".jpg"]


def test_the_quota_takes_the_oldest_first_and_only_as_many_as_it_must(store, monkeypatch):
    monkeypatch.setattr("backseat_backend.data.pruning.GRACE", timedelta())
    tasks = [task_on(store, "shop.test", f"{'w' * 100}{n}", ALLOWED, days=9 - n)[0].id for n in range(6)]
    taught, _ = task_on(store, "shop.test", "a", days=99)
    removed = prune(store, 1.5e-3, None)
    assert 0 < removed < 6 and bytes_in(store.home) <= 1.5e6
    assert [each.id for each in store.episodes()] == [taught.id, *tasks[removed:]]
    prune(store, 1e-9, None)
    assert [each.id for each in store.episodes()] == [taught.id] and len([*store.screenshots.folder.glob("*/*")]) == 1


def test_a_site_is_forgotten_by_the_adapters_even_after_its_tasks_made_room(store):
    _, (turn,) = task_on(store, "bank.test", "a", ALLOWED, days=40)
    publish_knowing(store, turn.id)
    assert prune(store, None, 30) == 1 and adapters.serving_adapter(store, "r").version == "v1"
    assert forget(store, BANK).adapters == ["v1"] and files_holding(store.home, "bank.test") == []
