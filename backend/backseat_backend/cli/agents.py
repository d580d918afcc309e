"""`backseat agents`. Like the other commands, each imports its work only when it runs."""

from typing import Annotated

import typer

from backseat_backend.cli.console import say
from backseat_shared.errors import BackseatError
from backseat_shared.settings import load_settings

agents_app = typer.Typer(help="List, add or remove the agents that learn through the OpenAI-compatible endpoint.")

Name = Annotated[str, typer.Argument(help="What its requests give as their `model`.")]


@agents_app.callback(invoke_without_command=True)
def list_agents(
    context: typer.Context, as_json: Annotated[bool, typer.Option("--json", help="Print the list as JSON.")] = False
) -> None:
    if context.invoked_subcommand is not None:
        return
    from backseat_backend.cli.learned import show_rows
    from backseat_backend.server.pairing import running_port
    from backseat_shared.store.adapters import BASE, serving_version
    from backseat_shared.store.agents import models_of_agents
    from backseat_shared.store.store import Store

    settings = load_settings()
    store = Store(settings.home)
    models = models_of_agents(store, settings).items()
    show_rows(
        [{"name": e, "model": model, "adapter": serving_version(store, e) or BASE} for e, model in models], as_json
    )
    if not as_json:
        port = running_port(store.home) or settings.port
        say(f"Their base URL is http://127.0.0.1:{port}/v1. `backseat agents token` prints the API key.")


@agents_app.command()
def add(name: Name, model: Annotated[str, typer.Option(help="A hub id or a folder. It may be text-only.")]) -> None:
    """Add an agent, or give one another model. It is served at once, with no restart."""
    from pathlib import Path

    from backseat_shared.store.agents import add_agent, new_name
    from backseat_shared.store.store import Store

    store, name = Store(load_settings().home), new_name(name)
    from backseat_shared.model.load import family_of

    model = str(Path(model).resolve()) if Path(model).is_dir() else model.strip()
    family_of(model)
    add_agent(store, name, model)
    say(f'Requests with model="{name}" are now answered by {model}. The first one loads it, and may download it.')


@agents_app.command()
def remove(name: Name) -> None:
    """Stop serving an agent. `backseat forget --agent` erases its sessions and adapters."""
    from backseat_shared.store.agents import remove_agent
    from backseat_shared.store.store import Store

    if not remove_agent(Store(load_settings().home), name := name.strip().lower()):
        raise BackseatError(f"No agent {name} has been added. `backseat agents` lists them.")
    say(f"Removed {name}. Its sessions and adapters stay, until `backseat forget --agent {name}`.")


@agents_app.command()
def token() -> None:
    """Print the API key. Whoever has it can also read and erase all that Backseat stores."""
    from backseat_backend.server.access import lasting_token
    from backseat_shared.store.store import Store

    print(lasting_token(Store(load_settings().home).home))
