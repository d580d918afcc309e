"""Records a simulated user's showings in real applications, through the extension, for the timings to replay."""

import asyncio
from functools import cache, partial
from pathlib import Path
from random import Random

from pydantic import TypeAdapter

from backseat_shared.prompt.choosing.builder import CHOOSING_VERSION
from backseat_trainer.data.samples import Sample, sample_of
from scripts.benchmarks.online.setting import Setting, start
from scripts.benchmarks.workflows.installing import install_once
from scripts.benchmarks.workflows.session import open_session

APPLICATIONS = ("django_admin", "fossil", "gitea")
WORKFLOWS_OF_EACH = 3
_EPISODES = TypeAdapter(list[list[Sample]])
_FILE = "episodes.json"


async def _show(setting: Setting, seed: int) -> list[list[Sample]]:
    episodes = []
    async with open_session(setting.application, setting.home, has_model=False) as session:
        for workflow in setting.application.workflows[:WORKFLOWS_OF_EACH]:
            showing = await session.show(workflow, workflow.case(Random(f"{seed}/{workflow.name}")))
            turns = session.store.turns(showing.episode_id)
            episodes.append([sample_of(session.store, each.id) for each in turns if each.calls])
    return episodes


def _record(name: str, seed: int, folder: Path) -> None:
    folder.mkdir()
    with start(name, None) as setting:
        (folder / _FILE).write_bytes(_EPISODES.dump_json(asyncio.run(_show(setting, seed))))


@cache
def recorded(seed: int) -> list[list[Sample]]:
    """Returns the episodes, with the applications by turns. They are kept, so that runs compare on the same pages."""
    folders = (install_once(f"shown-{e}-{seed}-{CHOOSING_VERSION}", partial(_record, e, seed)) for e in APPLICATIONS)
    by_application = [_EPISODES.validate_json((each / _FILE).read_bytes()) for each in folders]
    episodes = (episode for lap in zip(*by_application, strict=True) for episode in lap)
    return [[each for each in episode if each.context.screenshot] for episode in episodes]  # a quick step has none
