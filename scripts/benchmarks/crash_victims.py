"""Runs the backend or the trainer for `crashes`, cut down to start and finish quickly so that kills fall everywhere."""

import asyncio
import sys

from backseat_backend.cli.console import show_logs
from backseat_backend.policy.base import Reply, Respond
from backseat_shared.prompt.context import Context
from backseat_shared.protocol.calls import Click
from backseat_shared.settings import Settings
from backseat_shared.store.store import Store
from backseat_shared.tables import Actor


class Stubborn:
    name, actor = "stubborn", Actor.POLICY

    async def begin(self) -> Respond:
        async def respond(_context: Context) -> Reply:
            return Reply([Click(target="Shred")])

        return respond


async def backend(settings: Settings) -> None:
    from backseat_backend.server.access import lasting_token
    from backseat_backend.server.app import listen, serving
    from backseat_backend.signals.extractor import extracting

    store = Store(settings.home)
    async with extracting(store), serving(store, Stubborn(), 1000, listen(settings.port), lasting_token(store.home)):
        await asyncio.Event().wait()


def trainer(settings: Settings) -> None:
    """Runs the trainer with the real weights, and makes an update one step on one correction."""
    from backseat_backend.cli.train import train
    from backseat_trainer.online import plan, repair
    from backseat_trainer.online import train as online_train
    from backseat_trainer.service import schedule

    schedule.CORRECTIONS_PER_UPDATE = online_train.STEPS = plan.SHIPPED_IN_EXAM = 1
    repair.WATCHED = plan.OLDER_PER_UPDATE = plan.USERS_IN_EXAM = plan.LOOKED_AT = plan.SIBLINGS = 1
    online_train.STEPS_PER_EXTRA_SAMPLE = 0
    train(settings, once=False, until_stdin_closes=False)


if __name__ == "__main__":
    show_logs()
    if sys.argv[1] == "backend":
        asyncio.run(backend(Settings()))
    else:
        trainer(Settings(trainer_niceness=0, train_on_battery=True))
