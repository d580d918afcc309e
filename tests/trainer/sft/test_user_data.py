from backseat_backend.signals.extractor import extract
from backseat_shared.prompt.compact import format_reply
from backseat_shared.store.adapters import publish, starter
from backseat_shared.tables import Keep, now
from backseat_trainer.service.lineage import AdapterLineage
from backseat_trainer.sft.user_data import endpoint_samples, recorded_samples
from support import backseat, choice_page, store_episode

PAGE = choice_page("Small", "Large")


def replies(samples):
    return [format_reply(each.calls) for each in samples.values()]


def test_recordings_are_taken_until_the_user_discards_them(store):
    store_episode(store, "Order a tea", PAGE, ("corrected", "done()"), ("shown", 'click("Small")'))
    episode, _ = store_episode(store, "Order a coffee", PAGE, ("shown", 'click("Large")'))
    store.save(episode.sqlmodel_update({"taught": True}))
    extract(store, episode)
    assert replies(recorded_samples(store, "local")) == ['click("Large")']
    for lesson in store.lessons.all(episode.id):
        store.lessons.keep(lesson.id, Keep.DISCARD)
    assert not recorded_samples(store, "local")


def test_a_warm_start_that_knew_a_discarded_turn_gives_way_to_the_starter(store):
    shipped = starter().lineage
    publish(store, {}, shipped.model_copy(update={"trained_on": ["turn"], "starter": None}))
    assert AdapterLineage(store, shipped.base_revision, {}).base.version == "v1"
    assert AdapterLineage(store, shipped.base_revision, {"turn": now()}).base.version == "starter"


def test_of_an_endpoints_episodes_only_the_sound_turns_of_known_successes_are_taken(store):
    story = [("unattended", 'click("Tiny")'), ("unattended", 'click("Large")'), ("unattended", "done()")]
    held_out = PAGE.model_copy(update={"url": "http://shop.test/miniwob/click-option.html"})
    for page, reward in ((PAGE, 1), (PAGE, 0), (PAGE, None), (held_out, 1)):
        episode, turns = store_episode(store, "Order a coffee", page, *story)
        store.save(episode.sqlmodel_update({"reward": reward}), turns[0].sqlmodel_update({"feedback": ["failed: no"]}))
    assert replies(endpoint_samples(store, "local")) == ['click("Large")', "done()"]
    assert not endpoint_samples(store, "test")  # the local model's own
    store.sites.switch("shop.test", train=False)
    assert not endpoint_samples(store, "local")


def test_asking_for_what_is_not_there_is_an_error_before_the_long_wait(store):
    assert "no recording yet" in backseat(store.home, "warmstart", "--recordings").stderr
    assert "No endpoint has solved" in backseat(store.home, "warmstart", "--endpoint-episodes").stderr
