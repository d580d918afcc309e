"""`backseat agents`. Like the other commands, each imports its work only when it runs."""

from pathlib import Path
from typing import Annotated

import typer

from backseat_backend.cli.console import say
from backseat_shared.errors import BackseatError
from backseat_shared.settings import load_settings

agents_app = typer.Typer(help="Manage the agents that learn through the OpenAI-compatible endpoint, and their keys.")

Name = Annotated[str, typer.Argument(help="What its requests give as their `model`.")]
JsonList = Annotated[bool, typer.Option("--json", help="Print the list as JSON.")]


@agents_app.callback(invoke_without_command=True)
def list_agents(context: typer.Context, as_json: JsonList = False) -> None:
    if context.invoked_subcommand is not None:
        return
    from backseat_backend.cli.learned import show_rows
    from backseat_backend.server.pairing import running_port
    from backseat_shared.store.adapters import BASE, serving_version
    from backseat_shared.store.agents import models_of_agents
    from backseat_shared.store.store import Store

    settings = load_settings()
    store = Store(settings.home)
    rows = [
        {"name": name, "model": model, "adapter": serving_version(store, name) or BASE}
        for name, model in models_of_agents(store, settings).items()
    ]
    show_rows(rows, as_json)
    if not as_json:
        port = running_port(store.home) or settings.port
        say(f"Their base URL is http://127.0.0.1:{port}/v1. `backseat agents key NAME` makes an API key for one.")


@agents_app.command()
def add(name: Name, model: Annotated[str, typer.Option(help="A hub id or a folder. It may be text-only.")]) -> None:
    """Add an agent, or give one another model. It is served at once, with no restart."""
    from backseat_shared.store.agents import add_agent, new_name
    from backseat_shared.store.store import Store

    store, name = Store(load_settings().home), new_name(name)
    from backseat_shared.model.load import family_of

    model = str(Path(model).resolve()) if Path(model).is_dir() else model.strip()
    family_of(model)
    add_agent(store, name, model)
    say(f'Requests with model="{name}" are now answered by {model}. The first one loads it, and may download it.')
    say(f"`backseat agents key {name}` makes an API key for it.")


@agents_app.command()
def remove(name: Name) -> None:
    """Stop serving an agent, and revoke its keys. `backseat forget --agent` erases its sessions and adapters."""
    from backseat_shared.store.agents import remove_agent
    from backseat_shared.store.store import Store

    if not remove_agent(Store(load_settings().home), name := name.strip().lower()):
        raise BackseatError(f"No agent {name} has been added. `backseat agents` lists them.")
    say(f"Removed {name} and its keys. Its sessions and adapters stay, until `backseat forget --agent {name}`.")


@agents_app.command()
def key(name: Name) -> None:
    """Make an API key, and print it this once. It opens only the chat routes, and only for this agent."""
    from backseat_shared.store.agents import models_of_agents
    from backseat_shared.store.store import Store

    settings = load_settings()
    store = Store(settings.home)
    if (name := name.strip().lower()) not in models_of_agents(store, settings):
        raise BackseatError(f"There is no agent {name}. `backseat agents` lists them, and `agents add` makes one.")
    print(store.keys.make(name), flush=True)
    say(f"This key of {name}'s works at once, and cannot be shown again. `backseat agents revoke` takes it back.")


@agents_app.command()
def keys(as_json: JsonList = False) -> None:
    """List the keys, each by its first characters."""
    from backseat_backend.cli.learned import show_rows
    from backseat_shared.store.store import Store

    rows = [
        {"id": each.id, "agent": each.agent, "made": each.created_at.isoformat(timespec="seconds")}
        for each in Store(load_settings().home).keys.all()
    ]
    show_rows(rows, as_json, if_empty="There are no keys. `backseat agents key NAME` makes one.")


@agents_app.command()
def revoke(name: Annotated[str, typer.Argument(help="A key, its id, or an agent's name for all its keys.")]) -> None:
    """Take a key back. The next request with it is refused."""
    from backseat_shared.store.keys import Keys

    # Without the database, so that a key can be revoked while that is damaged.
    if not (revoked := Keys(load_settings().home).revoke(name.strip().lower())):
        raise BackseatError("No key has that id or that agent. `backseat agents keys` lists them.")
    say(f"Revoked {', '.join(each.id for each in revoked)}, of {revoked[0].agent}.")


@agents_app.command()
def token() -> None:
    """Print the pairing token, which can read and erase all that Backseat stores. Give an agent a key instead."""
    from backseat_backend.server.access import lasting_token
    from backseat_shared.store.store import Store

    print(lasting_token(Store(load_settings().home).home))
