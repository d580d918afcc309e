"""`backseat routines`. Like the other commands, each imports its work only when it runs."""

import json
import time
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from backseat_backend.cli.console import printable, say
from backseat_shared.errors import BackseatError
from backseat_shared.settings import load_settings

if TYPE_CHECKING:
    from backseat_backend.routine_batch import Batch
    from backseat_shared.store.routines import Current
    from backseat_shared.store.store import Store

routines_app = typer.Typer(help="List, show, export, import and run the routines that you have shown.")

REWRITE_SECONDS = 1

Which = Annotated[str, typer.Argument(metavar="ROUTINE", help="The start of its id, or its name.")]
Site = Annotated[str | None, typer.Option(help="Only those that begin on this site or a subdomain.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def _open_store() -> "Store":
    from backseat_backend.routines.making import catch_up
    from backseat_shared.store.store import Store

    catch_up(store := Store(load_settings().home))
    return store


def _find_routine(typed: str) -> tuple["Store", "Current"]:
    from backseat_backend.routines.listing import routine_named

    store = _open_store()
    return store, routine_named(store, typed)


def _one_line(text: str) -> str:
    """Collapses text to one printable line, so that a page's text cannot pass for further lines of ours."""
    return " ".join(printable(text).split())


def _title(routine: "Current") -> str:
    from backseat_shared.tables import SHORT_ID

    return f"{routine.id[:SHORT_ID]} “{_one_line(routine.name)}”"


def _write_private(path: Path, content: bytes) -> None:
    from backseat_shared.files import replace_file

    try:
        if path.exists() and not path.is_file():
            raise BackseatError(f"--output must name a file, and {path} is not one.")
        replace_file(path.resolve(), content)
    except OSError as error:
        raise BackseatError(f"Cannot write {path}: {error.strerror}.") from error


@routines_app.callback(invoke_without_command=True)
def routines(context: typer.Context, site: Site = None, as_json: Json = False) -> None:
    if context.invoked_subcommand is None:
        list_routines(site, as_json)
    elif site or as_json:
        raise BackseatError(f"Put {'--site' if site else '--json'} after {context.invoked_subcommand}.")


def _describe_state(summary: dict[str, Any]) -> str:
    if not summary["usable"]:
        return "site switched off"
    if summary["granted"]:
        return "granted"
    if summary["irreversible_steps"]:
        return "irreversible"
    return "writes" if summary["writes"] else "reads"


@routines_app.command("list")
def list_routines(site: Site = None, as_json: Json = False) -> None:
    """List them, newest first."""
    from backseat_backend.cli.learned import show_rows
    from backseat_backend.routines.listing import routines_on, summaries
    from backseat_backend.server.switches import site_named
    from backseat_shared.tables import SHORT_ID

    store = _open_store()
    found = summaries(store, routines_on(store, None if site is None else site_named(site)))
    if as_json:
        return print(json.dumps(found))
    rows = [
        {
            "id": each["id"][:SHORT_ID],
            "site": each["site"],
            "name": _one_line(each["name"]),
            "parameters": ", ".join(parameter["name"] for parameter in each["parameters"]),
            "state": _describe_state(each),
        }
        for each in found
    ]
    if_empty = f"There are no routines{' on that site' if site else ''} yet. Teach a task in the side panel."
    return show_rows(rows, as_json=False, if_empty=if_empty)


@routines_app.command()
def show(routine: Which, as_json: Json = False) -> None:
    """Show one with its parameters, steps, wordings and latest runs."""
    from backseat_backend.routines.listing import details

    shown = details(*_find_routine(routine))
    if as_json:
        print(json.dumps(shown))
        return
    parameters, steps = [], []
    for each in shown["parameters"]:
        label = f", labelled “{each['label']}”" if each["label"] else ""
        kind = f"a list of {each['kind']}s" if each["is_list"] else each["kind"]
        parameters.append(f"{each['name']} ({kind}{label}), such as “{each['example']}”")
    for number, step in enumerate(shown["steps"], start=1):
        mark = " (writes)" if step["writes"] else ""
        if number in shown["irreversible_steps"]:
            mark = " (may be impossible to undo)"
        steps.append(f"{number}. {step['text']}{mark}")
    sections = {
        shown["name"]: [
            f"id {shown['id']}, version {shown['version']}, {_describe_state(shown)}",
            f"begins at {shown['start']}, and visits {', '.join(shown['sites'])}",
        ],
        "Parameters": parameters,
        "Steps": steps + (["Then it reads the answer off the page."] if shown["answers"] else []),
        "Wordings": [shown["sentence"], *shown["wordings"]],
        "Latest runs": [f"{run['started'][:16].replace('T', ' ')} UTC: {run['state']}" for run in shown["runs"]],
    }
    for heading, lines in sections.items():
        if lines:
            print(_one_line(heading), *(f"  {_one_line(line)}" for line in lines), sep="\n")


@routines_app.command()
def export(
    output: Annotated[Path, typer.Option(metavar="FILE", help="The JSON file to write.")],
    routines: Annotated[list[str] | None, typer.Argument(metavar="[ROUTINE]...", show_default="all")] = None,
) -> None:
    """Write routines to a file that only you can read."""
    from backseat_backend.routines.files import exported
    from backseat_backend.routines.listing import routine_named

    store = _open_store()
    named = {each.id: each for each in (routine_named(store, typed) for typed in routines or [])}
    chosen = [*named.values()] or store.routines.all()[::-1]
    _write_private(output, exported(chosen))
    wrote = f"Wrote {len(chosen)} {'routine' if len(chosen) == 1 else 'routines'} to {output}."
    say(f"{wrote} It holds the example values and some text of the pages: look before you share it.")


@routines_app.command("import")
def import_file(
    file: Annotated[Path, typer.Argument(help="A file that `export` wrote.")],
    site: Annotated[str | None, typer.Option(metavar="ORIGIN", help="Move them to this host or port.")] = None,
) -> None:
    """Add the routines of a file. A grant is never imported."""
    from backseat_backend.routines.files import import_entries, moved, read_entries
    from backseat_shared.store.routines import sites_of

    entries = read_entries(file) if site is None else moved(read_entries(file), site)
    imported = import_entries(_open_store(), entries)
    for routine, is_new in imported:
        sites = ", ".join(sorted(sites_of(routine.body)))
        say(f"{'Imported' if is_new else 'Already here:'} {_title(routine)}, on {sites}.")
    if any(is_new for _, is_new in imported):
        say("A routine acts with your sign-ins. Read its steps with `backseat routines show` before you run it.")


@routines_app.command()
def allow(routine: Which, revoke: Annotated[bool, typer.Option("--revoke", help="Withdraw it.")] = False) -> None:
    """Let the version in force run unasked, also its irreversible steps. A change to the routine ends the grant."""
    from backseat_backend.routines.describing import describe_step
    from backseat_backend.routines.risks import irreversible_steps

    store, found = _find_routine(routine)
    store.routines.grant(found, not revoke)
    if revoke:
        say(f"{_title(found)} has no grant now.")
        return
    say(f"Version {found.version.number} of {_title(found)} now runs unasked.")
    for number in irreversible_steps(found.body):
        say(f"Step {number} may be impossible to undo: {_one_line(describe_step(found.body.steps[number - 1]))}")


@routines_app.command()
def delete(routine: Which) -> None:
    """Delete one, with its versions, its wordings and the record of which rows it has done."""
    store, found = _find_routine(routine)
    store.routines.delete(found.id)
    say(f"Deleted {_title(found)}. Its tasks stay, until `backseat forget`.")


def _write_results(batch: "Batch", output: Path) -> None:
    from backseat_backend.routines.results import results_table

    table = results_table(batch.rows, batch.results)
    _write_private(output, table.encode("ascii" if table.isascii() else "utf-8-sig"))  # or Excel would misread it


def _report_rows(batch: "Batch", output: Path | None) -> None:
    """Makes the batch print each row's result, and keep the results file current."""
    written_at = 0.0

    def report(index: int) -> None:
        nonlocal written_at
        row, result = batch.rows[index], batch.results[index]
        if row.line:
            told = f"{index + 1}/{len(batch.rows)}, line {row.line}: {result.status}. {result.reason or result.answer}"
            say(_one_line(told), style=None if result.is_done else "yellow")
        if output and time.monotonic() - written_at > REWRITE_SECONDS:
            written_at = time.monotonic()
            _write_results(batch, output)

    batch.on_result = report
    if output:
        _write_results(batch, output)  # a file that cannot be written is refused before any step


def _print_results(batch: "Batch", as_json: bool, output: Path | None) -> None:
    from backseat_backend.routines.results import results_table

    counts, first = Counter(result.status for result in batch.results), batch.results[0]
    if has_file := batch.rows[0].line is not None:
        say(f"Rows: {', '.join(f'{count} {status}' for status, count in counts.items())}.", style="bold")
    elif first.status != "pending":
        say(f"{first.status.capitalize()}. {first.reason}".strip(), style="bold")
    if as_json:
        rows = [
            {"line": row.line, "values": row.values, **result.model_dump(exclude={"stopped"})}
            for row, result in zip(batch.rows, batch.results, strict=True)
        ]
        print(json.dumps({"routine": batch.routine_id, "counts": counts, "error": batch.problem, "rows": rows}))
    elif has_file and not output:
        print(printable(results_table(batch.rows, batch.results).replace("\r\n", "\n")), end="")
    elif not has_file and first.answer:
        print(printable(first.answer))


@routines_app.command()
def run(
    routine: Which,
    given: Annotated[list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="May be repeated.")] = None,
    file: Annotated[Path | None, typer.Option("--csv", help="Run once for each row. Run it again to resume.")] = None,
    output: Annotated[Path | None, typer.Option(help="Write the results to this CSV file.")] = None,
    paired: Annotated[bool, typer.Option("--paired", help="Use your paired browser, with its sign-ins.")] = False,
    headless: Annotated[bool, typer.Option("--headless", help="Show no window. Needs --yes.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Ask nothing, and keep to the routine's own sites.")] = False,
    again: Annotated[bool, typer.Option("--again", help="Also do the rows that were done before.")] = False,
    as_json: Json = False,
) -> None:
    """Run one with your values, by default in a throwaway browser. Exits with 1 unless every row is done."""
    from backseat_backend.cli.wiring import run_until_signalled
    from backseat_backend.harness.chromium import has_display
    from backseat_backend.routine_batch import Batch, running_backend, throwaway_backend
    from backseat_backend.routines.requests import usable_routine
    from backseat_backend.routines.rows import read_file, read_flags, single_row
    from backseat_backend.server.routine_runs import check_grant

    store, found = _find_routine(routine)
    usable_routine(store, found.id)
    values = read_flags(found.body, given or [])
    rows = read_file(file, found, values) if file else [single_row(found.body, values)]
    if file and output and output.exists() and output.samefile(file):
        raise BackseatError("--output would overwrite the file of rows. Name another.")
    if paired and headless:
        raise BackseatError("--headless is for a throwaway browser. Leave it or --paired out.")
    if headless and not yes:
        raise BackseatError("With --headless nobody can allow the steps. Add --yes, or leave --headless out.")
    if not (paired or headless or has_display()):
        raise BackseatError("There is no display for a browser window. Add --headless --yes, or --paired.")
    if yes:
        check_grant(found)
    backend = running_backend(store) if paired else throwaway_backend(load_settings(), store, headless)
    batch = Batch(store, found.id, rows, unattended=yes, again=again)
    _report_rows(batch, output)
    if skipped := sum(result.is_done for result in batch.results):
        say(f"{skipped} of {len(rows)} rows were done earlier, and are skipped. --again would do them again.")
    if not (yes or found.is_granted) and skipped < len(rows):
        say("Allow the steps in the browser.")
    run_until_signalled(batch.run(backend))
    _print_results(batch, as_json, output)
    if output:
        _write_results(batch, output)
    if batch.problem:
        raise BackseatError(f"{batch.problem} Run the same command again to resume." if file else batch.problem)
    if not all(result.is_done for result in batch.results):
        raise typer.Exit(1)
