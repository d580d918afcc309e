"""The agents that chat with the backend, each with the model that it runs on."""

import re

from sqlmodel import col, delete, select

from backseat_shared.errors import BackseatError
from backseat_shared.settings import Settings
from backseat_shared.store.store import Store
from backseat_shared.tables import BROWSER_AGENT, Adapter, Agent, Episode

DEFAULT_AGENT = "default"


def models_of_agents(store: Store, settings: Settings) -> dict[str, str]:
    """Maps each agent to its model. `default` is always there, with `chat_model` unless it was given one."""
    with store.session() as session:
        return {DEFAULT_AGENT: settings.chat_model} | {each.name: each.model for each in session.exec(select(Agent))}


def agents_with_a_past(store: Store) -> list[str]:
    """Returns the chat agents that have a session or an adapter, though they may have been removed since."""
    with store.session() as session:
        names = {name for column in (Episode.agent, Adapter.agent) for name in session.exec(select(column).distinct())}
    return sorted(names - {BROWSER_AGENT})


def agent_named(store: Store, typed: str | None) -> str:
    """Resolves a name that the user typed to an agent, or raises. None means the browser agent."""
    name = BROWSER_AGENT if typed is None else typed.strip().lower()
    with store.session() as session:
        added = session.exec(select(Agent.name)).all()
    if name in (BROWSER_AGENT, DEFAULT_AGENT, *added) or name in agents_with_a_past(store):
        return name
    raise BackseatError(f"There is no agent {typed}. `backseat agents` lists them.")


def new_name(typed: str) -> str:
    name = typed.strip().lower()
    if name == BROWSER_AGENT:
        raise BackseatError("That name is the browser agent's. Choose another.")
    if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,63}", name):
        raise BackseatError("An agent's name has at most 64 letters, digits, dots, hyphens and underscores.")
    return name


def add_agent(store: Store, name: str, model: str) -> None:
    """Adds an agent, or changes its model. Adapters for its earlier model are kept, and serve if that comes back."""
    with store.session() as session:
        session.merge(Agent(name=new_name(name), model=model))
        session.commit()


def remove_agent(store: Store, name: str) -> bool:
    """Removes an agent and revokes its keys, or returns False if there is none. Its sessions and adapters stay."""
    with store.session() as session:
        if removed := session.exec(delete(Agent).where(col(Agent.name) == name)).rowcount:
            store.keys.revoke(name)
        session.commit()
    return removed == 1
