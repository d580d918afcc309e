"""Holds a trainer for each agent, and runs them in turn. A model is not loaded until there is work for it."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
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
    trainer: "Trainer"
    watcher: "Watcher"


class AgentTrainers:
    def __init__(self, store: Store, settings: Settings, pause: Callable[[], None], only_the_browser: bool) -> None:
        self._store, self._settings, self._pause, self._only_the_browser = store, settings, pause, only_the_browser
        self._models: dict[str, LocalModel] = {}
        self._agents: dict[tuple[str, str], _Agent] = {}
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

    def _load_agent(self, agent: str, name: str) -> _Agent:
        from backseat_shared.model.load import LocalModel
        from backseat_trainer.engine.preempt import make_preemptible
        from backseat_trainer.objectives.hybrid import Method
        from backseat_trainer.service.chat_trainer import ChatTrainer
        from backseat_trainer.service.trainer import Trainer
        from backseat_trainer.service.watcher import Watcher

        store, settings = self._store, self._settings
        if name not in self._models:
            self._models[name] = LocalModel.of(settings, name)
            make_preemptible(self._models[name], store.activity.give_way)
        if (agent, name) not in self._agents:
            weights = settings.weight_evaluative, settings.weight_directive, settings.weight_shown
            method = Method(*weights, kl=settings.weight_kl)
            model, tokens, screenshots = self._models[name], settings.prompt_tokens, settings.screenshots
            trainer_class = Trainer if agent == BROWSER_AGENT else ChatTrainer
            trainer = trainer_class(model, store, tokens, screenshots, method, self._pause, agent, settings.augment)
            self._agents[agent, name] = _Agent(trainer, Watcher(store, trainer.schedule))
        return self._agents[agent, name]

    def of_the_browser(self) -> "Trainer":
        return self._load_agent(BROWSER_AGENT, self._settings.local_model).trainer

    def teach(self, at_once: bool) -> bool:
        """Runs an update for each agent that is due, and tells whether any ran. A chat agent's error stops only it."""
        has_worked = False
        for agent, name in self.enrol():
            try:
                found = self._load_agent(agent, name)
                has_worked |= (at_once or found.watcher.is_due()) and found.trainer.update()
            except BackseatError as error:
                if agent == BROWSER_AGENT or at_once:
                    raise
                self._given_up.add((agent, name))
                log.warning("Trainer: %s is not trained until the next start. %s", agent, error)
        return has_worked
