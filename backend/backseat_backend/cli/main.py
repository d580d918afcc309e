"""The commands and their flags. Each imports its work only when it runs."""

import signal
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from backseat_backend.cli.agents import agents_app
from backseat_backend.cli.console import say, show_logs
from backseat_backend.cli.interrupts import on_interrupt, raise_interrupt
from backseat_backend.cli.routines import routines_app
from backseat_shared.errors import BackseatError
from backseat_shared.faults import find_folder_fault
from backseat_shared.providers import PROVIDERS
from backseat_shared.settings import CPU_MODEL, Settings, load_settings

app = typer.Typer(
    help="A browser agent that learns from your corrections, on your own machine.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Model = Annotated[str | None, typer.Option(help="A hub id or a folder; with --endpoint, a model's name there.")]
Endpoint = Annotated[
    str | None, typer.Option(help=f"The address of an OpenAI-compatible server, or one of {', '.join(PROVIDERS)}.")
]
Port = Annotated[int | None, typer.Option(help="The port on 127.0.0.1.", show_default="8437")]
Checker = Annotated[str, typer.Option(help="JavaScript that is true on the last page of a solved task.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]
JsonList = Annotated[bool, typer.Option("--json", help="Print the list as JSON.")]
Agent = Annotated[str | None, typer.Option(help="One of `backseat agents`.", show_default="the browser's")]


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
    yes: Annotated[
        bool, typer.Option("--yes", help="Allow every step on that site, and on no other but --allow's.")
    ] = False,
    max_turns: Annotated[int | None, typer.Option(help="Give up after so many turns.", show_default="30")] = None,
    as_json: Json = False,
    model: Model = None,
    endpoint: Endpoint = None,
    file: Annotated[list[Path] | None, typer.Option(help="A file that the agent may upload. May be repeated.")] = None,
    allow: Annotated[
        list[str] | None, typer.Option(metavar="SITE", help="Another site that it may use. May be repeated.")
    ] = None,
) -> None:
    """Do one task in a throwaway browser. Exits with 1 unless it ends with `done`."""
    settings = _settings(max_turns=max_turns, model=model, endpoint=endpoint)
    from backseat_backend.cli.run import run

    if not run(settings, task, url, headless=headless, yes=yes, as_json=as_json, files=file or (), allow=allow or ()):
        raise typer.Exit(1)


@app.command()
def demo(
    seed: Annotated[int, typer.Option(help="Changes the pages and the simulated user's preference.")] = 0,
    as_json: Json = False,
    train: Annotated[bool, typer.Option(help="Also show the local model learning, which takes many minutes.")] = True,
) -> None:
    """Watch a simulated user show a task, run it and correct it, in a bundled shop. Your own data is not touched."""
    settings = load_settings()
    from backseat_backend.cli.demo import demo

    demo(settings, seed, as_json, train)


@app.command()
def warmstart(
    episodes: Annotated[int, typer.Option(min=1, max=10_000, help="How many demonstrations to collect.")] = 400,
    passes: Annotated[int, typer.Option(min=1, help="How often to train on each.")] = 4,
    output: Annotated[Path | None, typer.Option(help="Write the adapter to this folder instead of serving it.")] = None,
    model: Model = None,
    onto: Annotated[
        Path | None, typer.Option(help="Only teach hints and forms, to the adapter in this folder.")
    ] = None,
    recordings: Annotated[bool, typer.Option("--recordings", help="Add the tasks that you did in teach mode.")] = False,
    endpoint_episodes: Annotated[
        bool, typer.Option("--endpoint-episodes", help="Add the tasks that an endpoint's model solved.")
    ] = False,
) -> None:
    """Train a fresh adapter on scripted demonstrations, then teach it to follow hints. Run it again to resume."""
    settings = load_settings(model=model)
    from backseat_backend.cli.warmstart import warmstart

    warmstart(settings, episodes, passes, output, onto, recordings, endpoint_episodes)


@app.command("eval")
def evaluate(
    source: Annotated[str, typer.Argument(metavar="FILE", help="JSON, JSON Lines, CSV or TSV; or miniwob[:PAGE,...].")],
    limit: Annotated[int | None, typer.Option(min=1, help="Only the first so many tasks.")] = None,
    only: Annotated[list[str] | None, typer.Option(metavar="ID", help="Only this task. May be repeated.")] = None,
    max_turns: Annotated[int | None, typer.Option(help="The turns that one task may take.", show_default="30")] = None,
    time_limit: Annotated[float, typer.Option(help="The seconds that one task may take.")] = 900,
    checker: Checker = "",
    judge_endpoint: Annotated[str | None, typer.Option(help="The judge's server.", show_default="--endpoint")] = None,
    judge_model: Annotated[str | None, typer.Option(help="The judge's name there.", show_default="--model")] = None,
    episodes: Annotated[int, typer.Option(min=1, max=1000, help="For miniwob: how many of each page.")] = 5,
    seed: Annotated[int, typer.Option(min=0, max=10**9, help="For miniwob: changes the pages' content.")] = 0,
    output: Annotated[Path | None, typer.Option(help="Keep each task's result in this JSON Lines file.")] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Set earlier results aside, and run every task.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the tasks and how each is scored.")] = False,
    as_json: Json = False,
    model: Model = None,
    endpoint: Endpoint = None,
) -> None:
    """Measure success on a file of tasks, unattended, in a throwaway browser. Run it again to resume."""
    judge = {"judge_endpoint": judge_endpoint, "judge_model": judge_model}
    settings = _settings(max_turns=max_turns, model=model, endpoint=endpoint, **judge)
    from backseat_backend.cli.evaluate import Options, evaluate

    options = Options(source, limit, only or (), checker, time_limit, episodes, seed, output, fresh, dry_run, as_json)
    raise typer.Exit(evaluate(settings, options))


@app.command()
def practice(
    source: Annotated[
        list[str], typer.Argument(help="routines[:ID,...]; or one or more of miniwob[:PAGE,...], a task file, history.")
    ],
    groups: Annotated[int, typer.Option(min=1, help="How many groups to play, with those before a resume.")] = 200,
    minutes: Annotated[float | None, typer.Option(min=0.01, help="Or draw no more after so long.")] = None,
    group_size: Annotated[int | None, typer.Option(min=2, max=64, help="The episodes in a group: 5, or 3.")] = None,
    batch: Annotated[int | None, typer.Option(min=1, max=256, help="The groups in an update: 4, or 3.")] = None,
    temperature: Annotated[float, typer.Option(min=0.1, max=2, help="More explores more.")] = 0.8,
    heat: Annotated[float, typer.Option(min=0, max=2.5, help="Added to it after each group with no success.")] = 0.3,
    adaptive: Annotated[bool, typer.Option(help="Draw tasks more often that are sometimes solved.")] = True,
    step_weight: Annotated[
        float | None, typer.Option(min=0, max=10, help="Add each step's own reward, so weighted: 0, or 0.5.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Changes the draw. Another seed is another run.")] = 0,
    browsers: Annotated[int, typer.Option(min=1, max=512, help="How many run at once.")] = 2,
    max_turns: Annotated[int, typer.Option(min=1, max=1000, help="The turns that an episode may take.")] = 15,
    step_limit: Annotated[float, typer.Option(min=1, help="The seconds that a browser may take for a turn.")] = 60,
    time_limit: Annotated[float, typer.Option(min=1, help="And for an episode.")] = 600,
    rate: Annotated[float, typer.Option(min=0.01, help="The calls a minute on one live site.")] = 20,
    allow_writes: Annotated[
        list[str] | None, typer.Option(metavar="SITE", help="Let forms and other writes reach it. May be repeated.")
    ] = None,
    checker: Checker = "",
    judge_endpoint: Annotated[str | None, typer.Option(help="The judge's OpenAI-compatible server.")] = None,
    judge_model: Annotated[str | None, typer.Option(help="The judge's name there.")] = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run the browsers on this Ray cluster.")] = None,
    vllm: Annotated[str | None, typer.Option(metavar="URL", help="Sample from this vLLM server.")] = None,
    model: Annotated[str | None, typer.Option(help="A hub id or a folder.")] = None,
    as_json: Json = False,
    yes: Annotated[bool, typer.Option("--yes", help="Routines: approve each GET and GraphQL query unasked.")] = False,
    sign_in_file: Annotated[
        Path | None, typer.Option(help="Routines: opt in with this storage state of Playwright's.")
    ] = None,
    send_sign_in: Annotated[
        bool, typer.Option("--send-sign-in", help="Routines: let signed-in pages go to Ray's nodes.")
    ] = False,
    wordings: Annotated[int, typer.Option(min=0, max=500, help="Routines: the paraphrases to sample for each.")] = 32,
    ask_in_json: Annotated[bool, typer.Option(hidden=True)] = False,
) -> None:
    """Try tasks many times in throwaway browsers, and learn from the tries that did best. Run it again to resume.

    Where an option has two defaults, the second is for routines.
    """
    judge = {"judge_endpoint": judge_endpoint, "judge_model": judge_model}
    settings = load_settings(model=model, temperature=temperature, vllm=vllm, **judge)
    if settings.vllm and "model" not in settings.model_fields_set:  # vLLM cannot load the pages model
        settings = settings.model_copy(update={"model": CPU_MODEL})
    from backseat_backend.cli.practice import Options, practice
    from backseat_backend.practice.collect import FOR_ROUTINES, Recipe
    from backseat_backend.rollout.worker import Limits

    seconds = None if minutes is None else minutes * 60
    of_routines = [each.lower().partition(":")[0] == "routines" for each in source]
    if any(of_routines) and not all(of_routines):
        raise BackseatError("Routines are practised by themselves, without other sources.")
    usual = FOR_ROUTINES if all(of_routines) else Recipe()
    group_size, batch = group_size or usual.group_size, batch or usual.batch
    step_weight = usual.step_weight if step_weight is None else step_weight
    recipe = Recipe(groups, seconds, group_size, batch, adaptive, step_weight, seed, 0 if settings.vllm else heat)
    limits = Limits(max_turns, step_limit, time_limit, settings.screenshots, allow_writes or ())
    options = Options(source, recipe, limits, browsers, rate, checker, ray, as_json)
    if not all(of_routines):
        raise typer.Exit(practice(settings, options))
    from backseat_backend.cli.asking import Asker
    from backseat_backend.cli.practice_routines import RoutineOptions, practise_routines

    own = RoutineOptions(sign_in_file, send_sign_in, wordings)
    raise typer.Exit(practise_routines(settings, options, own, Asker(yes, ask_in_json)))


@app.command()
def history(
    mark: Annotated[list[str] | None, typer.Option(metavar="ID", help="For `practice history`.")] = None,
    unmark: Annotated[list[str] | None, typer.Option(metavar="ID", help="Take the mark off.")] = None,
    as_json: JsonList = False,
) -> None:
    """List your tasks that failed or were corrected, or mark some of them for practice."""
    from backseat_backend.cli.history import history

    history(load_settings(), mark or [], unmark or [], as_json)


def _switch(names: str, meaning: str) -> Any:
    return typer.Option(names, help=meaning, show_default=False)


@app.command()
def sites(
    site: Annotated[list[str] | None, typer.Argument(help="Such as example.com, which covers its subdomains.")] = None,
    block: Annotated[bool | None, _switch("--block/--unblock", "Neither open nor look at it.")] = None,
    store: Annotated[bool | None, _switch("--store/--no-store", "Keep its tasks on this computer.")] = None,
    train: Annotated[bool | None, _switch("--train/--no-train", "Learn from its tasks.")] = None,
    send: Annotated[bool | None, _switch("--send/--no-send", "Show it to an endpoint or a judge.")] = None,
    no_autopilot: Annotated[bool, _switch("--no-autopilot", "Withdraw it. It is granted in the panel.")] = False,
    as_json: JsonList = False,
    withdraw: Annotated[list[str] | None, typer.Option(help="Take back the permit with this id.")] = None,
    no_practice: Annotated[bool, _switch("--no-practice", "Delete its sign-in and approvals for practice.")] = False,
) -> None:
    """List the block list, the privacy switches and the sites on autopilot, or change them for some sites."""
    settings = load_settings()
    from backseat_backend.cli.sites import sites

    switches = {"blocked": block, "store": store, "train": train, "send": send}
    switches["autopilot"] = False if no_autopilot else None
    sites(settings, site or [], switches, as_json, withdraw or [], no_practice)


adapters_app = typer.Typer(help="List the adapters with the gate's verdicts, pin one, or roll back.")
app.add_typer(adapters_app, name="adapters")
app.add_typer(agents_app, name="agents")
app.add_typer(routines_app, name="routines")


@adapters_app.callback(invoke_without_command=True)
def adapters(context: typer.Context, as_json: JsonList = False, agent: Agent = None) -> None:
    if context.invoked_subcommand is None:
        list_adapters(as_json, agent)
    elif agent:
        raise BackseatError(f"Put --agent after {context.invoked_subcommand}.")


@adapters_app.command("list")
def list_adapters(as_json: JsonList = False, agent: Agent = None) -> None:
    """List them, oldest first."""
    from backseat_backend.cli import learned

    learned.list_adapters(load_settings(), as_json, agent)


@adapters_app.command()
def pin(version: Annotated[str, typer.Argument(help="Such as v3, or starter.")], agent: Agent = None) -> None:
    """Serve this adapter, whatever is trained later."""
    from backseat_backend.cli import learned

    learned.pin(load_settings(), version, agent)


@adapters_app.command()
def unpin(agent: Agent = None) -> None:
    """Serve the newest adapter again."""
    from backseat_backend.cli import learned

    learned.pin(load_settings(), None, agent)


@adapters_app.command()
def rollback(
    version: Annotated[str | None, typer.Argument(help="The one to go back to.")] = None, agent: Agent = None
) -> None:
    """Withdraw the newest adapter, or all that came after VERSION. What they learned is not trained on again."""
    from backseat_backend.cli import learned

    learned.roll_back(load_settings(), version, agent)


@app.command()
def lessons(
    site: Annotated[str | None, typer.Argument(help="Only those of this site.")] = None,
    discard: Annotated[list[str] | None, typer.Option(metavar="ID", help="Drop it, and train it out.")] = None,
    keep: Annotated[list[str] | None, typer.Option(metavar="ID", help="Use a discarded one again.")] = None,
    as_json: JsonList = False,
) -> None:
    """List what your corrections and remarks have taught, or discard some of it."""
    from backseat_backend.cli import learned
    from backseat_shared.tables import Keep

    learned.lessons(load_settings(), site, {Keep.DISCARD: discard or [], Keep.ALWAYS: keep or []}, as_json)


@app.command()
def judge(
    episodes: Annotated[int, typer.Option(min=2, max=1000, help="How many it is asked about.")] = 40,
    seed: Annotated[int, typer.Option(min=0, max=10**6, help="Changes the pages' content.")] = 0,
    as_json: JsonList = False,
    model: Model = None,
    endpoint: Endpoint = None,
) -> None:
    """Measure the judge that BACKSEAT_JUDGE names on known outcomes. Only one that beats chance is trained on."""
    settings = _settings(model=model, endpoint=endpoint)
    from backseat_backend.cli.judge import judge

    judge(settings, episodes, seed, as_json)


@app.command()
def extension(as_json: Json = False) -> None:
    """Give the extension's folder and a zip of it, and a code that pairs your own Chrome or Edge."""
    from backseat_backend.cli.extension import extension

    extension(load_settings(), as_json)


@app.command()
def mcp(
    only: Annotated[
        list[str] | None, typer.Option(metavar="ROUTINE", help="Offer only this routine. May be repeated.")
    ] = None,
) -> None:
    """Offer your routines to another assistant, as an MCP server on stdin and stdout. They run in your browser."""
    from backseat_backend.cli.wiring import run_until_signalled
    from backseat_backend.mcp_server import RoutineTools
    from backseat_backend.routines.listing import routine_named
    from backseat_shared.store.store import Store

    store = Store(load_settings().home)
    run_until_signalled(RoutineTools(store, {routine_named(store, each).id for each in only or ()}).serve())


@app.command()
def doctor(
    as_json: JsonList = False,
    repair: Annotated[bool, typer.Option("--repair", help="First rebuild a damaged database from its rows.")] = False,
) -> None:
    """Check the browser, the model, the device, the port and the data folder. Exits with 1 if one will not do."""
    from backseat_backend.cli.doctor import doctor

    raise typer.Exit(doctor(load_settings(), as_json, repair))


@app.command()
def gpu(as_json: Json = False) -> None:
    """Try the GPU: the local model must give the CPU's log-probabilities there. Exits with 1 if it does not."""
    from backseat_backend.cli.gpu import gpu

    raise typer.Exit(gpu(load_settings(), as_json))


@app.command()
def autostart(
    on: Annotated[bool | None, _switch("--on/--off", "Start the backend and the trainer at login.")] = None,
) -> None:
    """Say whether Backseat starts when you log in, or change that."""
    from backseat_backend.cli.autostart import autostart

    autostart(load_settings(), on)


Episodes = Annotated[list[str] | None, typer.Option(metavar="ID", help="This task. May be repeated.")]
Sites = Annotated[list[str] | None, typer.Option(help="The tasks that saw this site or a subdomain. May be repeated.")]


@app.command()
def forget(
    episode: Episodes = None,
    site: Sites = None,
    everything: Annotated[bool, typer.Option("--everything", help="All tasks, lessons and adapters.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    agent: Annotated[str | None, typer.Option(help="All sessions and adapters of this agent.")] = None,
) -> None:
    """Erase tasks for good, with their screenshots, their lessons and every adapter that learned from them."""
    from backseat_backend.cli import data

    data.forget(load_settings(), episode or [], site or [], everything, yes, agent)


@app.command()
def export(
    folder: Annotated[Path, typer.Argument(help="A new or an empty folder.")],
    adapter: Annotated[
        str | None, typer.Option(help="Write this adapter instead: serving, starter, or such as v3.")
    ] = None,
    episode: Episodes = None,
    site: Sites = None,
    agent: Annotated[str | None, typer.Option(help="This agent's sessions, or its adapter.")] = None,
) -> None:
    """Write your turns as a dataset that `datasets` loads, or an adapter that PEFT loads."""
    from backseat_backend.cli import data

    data.export(load_settings(), folder, adapter, episode or [], site or [], agent)


def main() -> None:
    show_logs()
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # as it is in a shell's background job
        on_interrupt(raise_interrupt)
    try:
        app(prog_name="backseat")
    except (BackseatError, OSError) as error:
        fault = error if isinstance(error, BackseatError) else find_folder_fault(error, load_settings().home)
        if fault is None:
            raise
        say(f"Error: {fault}", style="red")
        sys.exit(1)
    except ModuleNotFoundError as error:
        from backseat_backend.policy.footprint import NEED_TORCH, NO_TORCH

        if (error.name or "").partition(".")[0] not in NEED_TORCH:
            raise
        say(f"Error: {NO_TORCH}", style="red")
        sys.exit(1)
