"""The commands and their flags. Each imports its work only when it runs."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from backseat_backend.cli.console import say, show_logs
from backseat_shared.errors import BackseatError
from backseat_shared.settings import Settings, load_settings

app = typer.Typer(
    help="A browser agent that learns from your corrections, on your own machine.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Model = Annotated[str | None, typer.Option(help="A hub id or a folder; with --endpoint, a model's name there.")]
Endpoint = Annotated[str | None, typer.Option(help="An OpenAI-compatible server. Its key is OPENAI_API_KEY.")]
Port = Annotated[int | None, typer.Option(help="The port on 127.0.0.1.", show_default="8437")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]


def _settings(**flags: object) -> Settings:
    settings = load_settings(**flags)
    if settings.endpoint and "model" not in settings.model_fields_set:
        raise BackseatError("--endpoint needs --model: the name of a model at that server.")
    return settings


@app.command()
def up(
    browser: Annotated[bool, typer.Option(help="Open a paired browser. Without one, pair your own Chrome.")] = True,
    port: Port = None,
    model: Model = None,
    endpoint: Endpoint = None,
) -> None:
    """Start the backend, the trainer and a paired browser."""
    settings = _settings(port=port, model=model, endpoint=endpoint)
    from backseat_backend.cli.up import up

    up(settings, with_trainer=True, with_browser=browser)


@app.command()
def serve(port: Port = None, model: Model = None, endpoint: Endpoint = None) -> None:
    """Start the backend alone."""
    settings = _settings(port=port, model=model, endpoint=endpoint)
    from backseat_backend.cli.up import up

    up(settings, with_trainer=False, with_browser=False)


@app.command()
def train(
    model: Model = None,
    once: Annotated[bool, typer.Option("--once", help="Learn what is new, then exit.")] = False,
    until_stdin_closes: Annotated[bool, typer.Option(hidden=True)] = False,
) -> None:
    """Start the trainer alone. It learns from new corrections and demonstrations."""
    settings = load_settings(model=model)
    from backseat_backend.cli.train import train

    train(settings, once, until_stdin_closes)


@app.command()
def run(
    task: Annotated[str, typer.Argument(help="What to do, in a sentence.")],
    url: Annotated[str, typer.Option(help="The page to start on.")],
    headless: Annotated[bool, typer.Option("--headless", help="Show no window. Needs --yes.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Allow every step on that site, and refuse other sites.")] = False,
    max_turns: Annotated[int | None, typer.Option(help="Give up after so many turns.", show_default="30")] = None,
    as_json: Json = False,
    model: Model = None,
    endpoint: Endpoint = None,
) -> None:
    """Do one task in a throwaway browser. Exits with 1 unless it ends with `done`."""
    settings = _settings(max_turns=max_turns, model=model, endpoint=endpoint)
    from backseat_backend.cli.run import run

    if not run(settings, task, url, headless=headless, yes=yes, as_json=as_json):
        raise typer.Exit(1)


@app.command()
def demo(
    seed: Annotated[int, typer.Option(help="Changes the pages and the simulated user's preference.")] = 0,
    as_json: Json = False,
) -> None:
    """Watch the agent learn a simulated user's preference on a bundled shop. Your own data is not touched."""
    settings = load_settings()
    from backseat_backend.cli.demo import demo

    demo(settings, seed, as_json)


@app.command()
def warmstart(
    episodes: Annotated[int, typer.Option(min=1, max=10_000, help="How many demonstrations to collect.")] = 800,
    passes: Annotated[int, typer.Option(min=1, help="How often to train on each.")] = 3,
    output: Annotated[Path | None, typer.Option(help="Write the adapter to this folder instead of serving it.")] = None,
    model: Model = None,
) -> None:
    """Train a fresh adapter on scripted demonstrations. Run it again to resume."""
    settings = load_settings(model=model)
    from backseat_backend.cli.warmstart import warmstart

    warmstart(settings, episodes, passes, output)


def main() -> None:
    show_logs()
    try:
        app(prog_name="backseat")
    except BackseatError as error:
        say(f"Error: {error}", style="red")
        sys.exit(1)
