import json

import pytest
import torch

from backseat_backend.cli.data import export
from backseat_backend.signals.extractor import extract
from backseat_shared.errors import BackseatError
from backseat_shared.settings import CPU_MODEL, Settings
from backseat_shared.store.adapters import STARTER_FOLDER
from support import choice_page, jpeg, store_episode


@pytest.fixture
def settings(store):
    story = [("rejected", 'click("Small")'), ("remark", 'no,\n"größer"'), ("allowed", 'click("Large")')]
    episode, turns = store_episode(store, "Order <b>tea</b>", choice_page("Small", "Large"), *story)
    store.save(turns[2].sqlmodel_update({"screenshot": store.screenshots.put(jpeg("red"))}))
    extract(store, episode)
    return Settings(home=store.home)


def test_datasets_loads_the_turns_with_their_pictures(settings, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_DATASETS_OFFLINE", "1")
    import datasets

    export(settings, tmp_path / "out", None, [], [])
    rejected, remark, allowed = datasets.load_dataset(str(tmp_path / "out"), cache_dir=tmp_path / "cache")["train"]
    assert (rejected["task"], rejected["reward"], rejected["image"]) == ("Order <b>tea</b>", -1, None)
    assert remark["remark"] == 'no,\n"größer"' and json.loads(allowed["calls"])[0]["target"] == "Large"
    assert allowed["image"].size == (320, 250) and allowed["image"].getpixel((0, 0))[0] > 250


def test_an_export_overwrites_nothing_and_an_empty_one_leaves_nothing(settings, tmp_path):
    with pytest.raises(BackseatError, match="is there already"):
        export(settings, settings.home, None, [], [])
    with pytest.raises(BackseatError, match="no stored turn"):
        export(settings, tmp_path / "out", None, [], ["other.test"])
    assert [each.name for each in tmp_path.iterdir()] == ["home"]


def test_plain_peft_loads_the_adapter(settings, model, tmp_path, monkeypatch):
    from peft import PeftModel, get_peft_model_state_dict
    from transformers import AutoModelForImageTextToText

    monkeypatch.setenv("BACKSEAT_MODEL", CPU_MODEL)
    export(settings, tmp_path / "out", "serving", [], [])
    base = AutoModelForImageTextToText.from_pretrained(CPU_MODEL, dtype=torch.float32, local_files_only=True)
    loaded = get_peft_model_state_dict(PeftModel.from_pretrained(base, tmp_path / "out"), save_embedding_layers=False)
    torch.testing.assert_close(loaded, model.read_adapter(STARTER_FOLDER))
