"""Holds a trainer for each agent, and runs them in turn. Their models are loaded only around their work."""

import gc
import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from backseat_shared.errors import BackseatError
from backseat_shared.settings import Settings
from backseat_shared.store.agents import models_of_agents
from backseat_shared.store.store import Store
from backseat_shared.tables import BROWSER_AGENT

if TYPE_CHECKING:
    from backseat_shared.model.load import LocalModel
    from backseat_trainer.service.trainer import Trainer
    from backseat_trainer.service.watcher import Watcher

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Agent:
    """What outlasts an agent's trainer, and holds no model."""

    watcher: "Watcher"
    set_aside: set[str]


class AgentTrainers:
    def __init__(self, store: Store, settings: Settings, pause: Callable[[], None], only_the_browser: bool) -> None:
        self._store, self._settings, self._pause, self._only_the_browser = store, settings, pause, only_the_browser
        self._models: dict[str, LocalModel] = {}
        self._agents: dict[tuple[str, str], _Agent] = {}
        self._trainers: dict[tuple[str, str], Trainer] = {}
        self._enrolled: list[tuple[str, str]] = []
        self._given_up: set[tuple[str, str]] = set()
        self._stamp: object = None

    def _has_data(self, agent: str, model: str) -> bool:
        if (agent, model) in self._enrolled or self._store.signals.has_any(agent):
            return True
        return agent == BROWSER_AGENT and bool(self._store.shown_turn_ids())

    def enrol(self) -> list[tuple[str, str]]:
        """Returns each agent that has anything to learn from, with its model's name. The browser agent is first."""
        if (stamp := self._store.stamp()) != self._stamp:
            others = {} if self._only_the_browser else models_of_agents(self._store, self._settings)
            known = {BROWSER_AGENT: self._settings.local_model, **others}.items()
            self._stamp, self._enrolled = stamp, [each for each in known if self._has_data(*each)]
        return [each for each in self._enrolled if each not in self._given_up]

    def _load_model(self, name: str) -> "LocalModel":
        from backseat_shared.model.int8 import Int8Linear
        from backseat_shared.model.load import LocalModel
        from backseat_trainer.engine.preempt import make_preemptible

        if name not in self._models:
            Int8Linear.keeps_second_copy = False
            self._models[name] = LocalModel.of(self._settings, name)
            make_preemptible(self._models[name], self._store.activity.give_way)
        return self._models[name]

    def _agent(self, agent: str, name: str) -> _Agent:
        """The first call loads the model, since what is new depends on its revision."""
        from backseat_trainer.service.schedule import Schedule
        from backseat_trainer.service.watcher import Watcher

        if (agent, name) not in self._agents:
            revision, set_aside = self._load_model(name).revision_for(agent), set[str]()
            read = partial(Schedule, self._store, name, revision, self._settings.screenshots, set_aside, agent)
            self._agents[agent, name] = _Agent(Watcher(self._store, read), set_aside)
        return self._agents[agent, name]

    def _trainer(self, agent: str, name: str) -> "Trainer":
        from backseat_trainer.objectives.hybrid import Method
        from backseat_trainer.service.chat_trainer import ChatTrainer
        from backseat_trainer.service.trainer import Trainer

        model, settings = self._load_model(name), self._settings
        if (agent, name) not in self._trainers:
            weights = settings.weight_evaluative, settings.weight_directive, settings.weight_shown
            method, sizes = Method(*weights, kl=settings.weight_kl), (settings.prompt_tokens, settings.screenshots)
            kind, set_aside = Trainer if agent == BROWSER_AGENT else ChatTrainer, self._agent(agent, name).set_aside
            trainer = kind(model, self._store, *sizes, method, self._pause, agent, settings.augment, set_aside)
            self._trainers[agent, name] = trainer
        return self._trainers[agent, name]

    def of_the_browser(self) -> "Trainer":
        return self._trainer(BROWSER_AGENT, self._settings.local_model)

    def unload(self) -> None:
        """Gives back the models' memory. The next work loads them again."""
        if self._models:
            from backseat_shared.model.oom import give_back_memory

            self._trainers.clear()
            self._models.clear()
            gc.collect()
            give_back_memory()

    def teach(self, at_once: bool) -> bool:
        """Runs an update for each agent that is due, and tells whether any ran. A chat agent's error stops only it."""
        has_worked = False
        for agent, name in self.enrol():
            try:
                if at_once or self._agent(agent, name).watcher.is_due():
                    has_worked |= self._trainer(agent, name).update()
            except BackseatError as error:
                if agent == BROWSER_AGENT or at_once:
                    raise
                self._given_up.add((agent, name))
                log.warning("Trainer: %s is not trained until the next start. %s", agent, error)
        return has_worked
