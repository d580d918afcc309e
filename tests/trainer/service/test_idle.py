import weakref
from datetime import timedelta

import pytest

from backseat_shared.model.load import LocalModel
from backseat_shared.settings import CPU_MODEL, Settings
from backseat_trainer.service import process, schedule
from backseat_trainer.service.trainer import Trainer
from support import choice_page, store_correction


def test_an_idle_trainer_lets_go_of_its_model_and_loads_it_again_when_work_is_due(store, monkeypatch):
    loaded, load, alive = [], LocalModel.of, []

    def watched(*given):
        loaded.append(weakref.ref(model := load(*given)))
        return model

    def poll():
        alive.append(sum(each() is not None for each in loaded))
        if len(alive) == 6:
            monkeypatch.setattr(schedule, "CORRECTION_WAIT", timedelta())
        assert len(alive) < 20

    def update(_trainer):
        raise InterruptedError

    monkeypatch.setattr(LocalModel, "of", watched)
    monkeypatch.setattr(Trainer, "update", update)
    monkeypatch.setattr(process, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(schedule, "CORRECTION_WAIT", timedelta(days=1))
    store_correction(store, 'click("Large")', choice_page("Small", "Large"))
    settings = Settings(home=store.home, model=CPU_MODEL, precision="float32", trainer_idle_seconds=0.03)
    with pytest.raises(InterruptedError):
        process.run_trainer(settings, once=False, wait=poll)
    assert alive == [0, 1, 1, 0, 0, 0] and len(loaded) == 2
