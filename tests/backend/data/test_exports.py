"""What an export holds, who can read it, and what forgetting does to it."""

import json
import stat

import pytest

from backseat_backend.agent.late_correction import revisit
from backseat_backend.cli.data import export
from backseat_backend.data.forgetting import Scope, forget
from backseat_backend.data.pruning import prune
from backseat_shared.errors import BackseatError
from backseat_shared.prompt.compact import parse_reply
from backseat_shared.settings import Settings
from backseat_shared.store import adapters
from backseat_shared.tables import Lineage
from stored_tasks import ALLOWED, task_on
from support import files_holding

BANK = Scope(sites=["bank.test"])


@pytest.fixture
def out(store, tmp_path):
    """An export of two tasks."""
    task_on(store, "shop.test", "marmalade")
    task_on(store, "bank.test", "overdraft", ALLOWED, days=40)
    export(Settings(home=store.home), tmp_path / "out", None, [], [])
    return tmp_path / "out"


def rows_in(folder):
    return [*map(json.loads, (folder / "train/metadata.jsonl").read_text().splitlines())]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_later_correction_is_exported_as_a_turn_of_its_task(store, tmp_path):
    episode, turns = task_on(store, "shop.test", "tea", ALLOWED * 2)
    revisit(store, turns[1].id, parse_reply('click("Large")'))
    export(Settings(home=store.home), tmp_path / "out", None, [], [])
    assert [(row["episode"], row["actor"], row["corrects"]) for row in rows_in(tmp_path / "out")] == [
        *[(episode.id, "policy", None)] * 2,
        (episode.id, "user", turns[1].id),
    ]


def test_an_export_into_an_open_folder_is_for_its_owner_alone(store, tmp_path):
    task_on(store, "shop.test", "tea")
    (folder := tmp_path / "open").mkdir()
    folder.chmod(0o755)
    export(Settings(home=store.home), folder, None, [], [])
    assert {stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.rglob("*"))} == {0o700, 0o600}
    assert sorted(path.name for path in folder.iterdir()) == ["README.md", "train"]


@pytest.mark.parametrize("is_pruned", [False, True])
def test_forgetting_takes_a_task_out_of_an_export_and_says_so(store, out, is_pruned):
    kept = [row for row in rows_in(out) if "marmalade" in row["task"]]
    assert prune(store, None, 30 if is_pruned else None) == is_pruned
    assert forget(store, BANK).notes == [f"Took it out of the export in {out}."]
    assert rows_in(out) == kept and not files_holding(out, "overdraft") and len([*out.glob("train/*.jpg")]) == 1
    assert forget(store, BANK).notes == []


def test_the_users_own_files_in_an_export_stay(store, out):
    (picture,) = (path for path in files_holding(out, "overdraft") if path.suffix == ".jpg")
    own = {out / "train/notes.txt": b"overdraft", out / "README.md": b"My card", picture: b"retouched"}
    for path, content in own.items():
        path.write_bytes(content)
    (note,) = forget(store, Scope(everything=True)).notes
    assert contents(out) == own and note.startswith("Deleted the files of") and picture.name in note


@pytest.mark.parametrize("change", ["edited", "linked", "moved", "moved and made again"])
def test_an_export_that_the_user_has_changed_is_named_and_left(store, out, tmp_path, change):
    rows, moved = out / "train/metadata.jsonl", tmp_path / "moved"
    if change == "edited":
        rows.write_text(rows.read_text() + "{}\n")
    elif change == "linked":
        rows.symlink_to(rows.rename(out / "mine.jsonl"))
    else:
        out.rename(moved)
    if change == "moved and made again":
        export(Settings(home=store.home), out, None, [], ["shop.test"])
    before = contents(out) | contents(moved)
    (note,) = forget(store, BANK).notes
    assert contents(out) | contents(moved) == before and str(out) in note and "Took" not in note


def publish_the_starters_files(store, *turn_ids):
    files = {path.name: path.read_bytes() for path in adapters.starter().folder.glob("adapter_*")}
    lineage = Lineage(**adapters.starter().lineage.model_dump() | {"trained_on": turn_ids})
    return adapters.publish(store, files, lineage)


def test_an_exported_adapter_that_learned_from_it_is_named_and_left(store, tmp_path):
    publish_the_starters_files(store, task_on(store, "bank.test", "overdraft")[1][1].id)
    export(Settings(home=store.home), folder := tmp_path / "out", "v1", [], [])
    before = contents(folder)
    assert f"exported to {folder} learned from that" in str(forget(store, BANK)) and contents(folder) == before


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("adapter_model.safetensors", lambda content: content[:-1]),
        ("adapter_model.safetensors", lambda content: content[:-4096] + bytes(4096)),
        ("adapter_config.json", lambda content: content[:20]),
    ],
)
def test_a_damaged_adapter_is_not_exported(store, tmp_path, name, damage):
    path = publish_the_starters_files(store).folder / name
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(BackseatError, match="v1 is damaged"):
        export(Settings(home=store.home), tmp_path / "out", "v1", [], [])
    assert [each.name for each in tmp_path.iterdir()] == ["home"]
