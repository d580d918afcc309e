from backseat_backend.agent.recovery import recover
from backseat_shared.prompt.compact import parse_reply
from backseat_shared.protocol.messages import Acted, Running
from backseat_shared.tables import Actor, Episode, EpisodeStatus, Event, Outcome, Turn
from support import observation


def cut_off(store, **turn):
    episode = Episode(task="Go", model="test", profile="mine", sites=["shop.test"])
    store.save(episode)
    store.save(Turn(episode_id=episode.id, position=0, observation=observation(), **turn))
    return episode


def test_a_call_that_may_have_run_is_marked_and_not_left_to_run_again(store):
    calls = parse_reply('click("A")\nclick("Pay")\nclick("B")')
    episode = cut_off(store, actor=Actor.POLICY, outcome=Outcome.ALLOWED, calls=calls, feedback=["clicked"])
    assert recover(store, Running(episode_id=episode.id, phase="acting"), "mine").proposal is None
    assert [line.split(":")[0] for line in store.turns(episode.id)[0].feedback] == ["clicked", "unknown", "not done"]


def test_an_event_that_was_stored_and_not_yet_taken_in_is_replayed_and_no_other(store):
    first, second = parse_reply('click("A")\nclick("B")')
    episode = cut_off(store, actor=Actor.USER, calls=[first], feedback=["done by the user"], events=["a"])
    for name, call in (("a", first), ("b", second)):
        event = Acted(id=name, episode_id=episode.id, call=call, before=observation(), secret=False)
        store.add_event(Event(id=name, episode_id=episode.id, payload=event.model_dump(mode="json")))
    replayed, control = recover(store, Running(episode_id=episode.id, phase="paused"), "mine").events
    assert (replayed.call, control.action) == (second, "pause") and len(store.shown_turn_ids()) == 1


def test_only_its_own_browser_takes_up_an_episode_and_only_one_that_was_cut_off(store):
    episode = cut_off(store, actor=Actor.POLICY)
    running = Running(episode_id=episode.id, phase="thinking")
    assert recover(store, running, "another") is None
    episode.status = EpisodeStatus.STOPPED
    store.save(episode)
    assert recover(store, running, "mine") is None
