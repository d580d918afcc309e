"""`backseat sites`: lists and changes site switches and permits."""

import json
from collections.abc import Collection, Mapping, Sequence

from rich.console import Console
from rich.table import Table

from backseat_backend.cli.console import printable, say
from backseat_backend.server.switches import list_switches, set_switches, site_named
from backseat_shared.errors import BackseatError
from backseat_shared.protocol.messages import SetSite, SiteSwitches
from backseat_shared.settings import Settings
from backseat_shared.sites import covers
from backseat_shared.store import consent
from backseat_shared.store.store import Store
from backseat_shared.tables import Permit

_ID_LENGTH = 8


def _find_permit(store: Store, typed: str, names: Collection[str]) -> Permit:
    """Finds a permit by its id as the list shows it, or by its whole likeness."""
    for permit in store.sites.permits():
        if typed in (permit.likeness, permit.likeness[:_ID_LENGTH]) and (not names or permit.site in names):
            return permit
    raise BackseatError(f"No permit has the id “{printable(typed)}”. `backseat sites` lists them.")


def _print_tables(rows: Sequence[SiteSwitches]) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    columns = [name for name in SiteSwitches.model_fields if name not in ("site", "permits")]
    switches = Table("site", *columns, box=None, pad_edge=False)
    permits = Table("id", "site", "autopilot may also", "irreversible", box=None, pad_edge=False)
    for row in rows:
        switches.add_row(printable(row.site), *("yes" if getattr(row, name) else "no" for name in columns))
        for each in row.permits:
            words = printable(row.site), printable(each.label), "yes" if each.irreversible else "no"
            permits.add_row(each.likeness[:_ID_LENGTH], *words)
    console.print(switches)
    if permits.rows:
        console.print("", permits, "`backseat sites --withdraw ID` takes one back.")


def sites(
    settings: Settings,
    typed: Sequence[str],
    switches: Mapping[str, bool | None],
    as_json: bool,
    withdraw: Sequence[str] = (),
    no_practice: bool = False,
) -> None:
    names = [*map(site_named, typed)]  # all are checked before any is changed
    if not names and (no_practice or any(on is not None for on in switches.values())):
        raise BackseatError("Name the site to change, as in `backseat sites example.com --block`.")
    store = Store(settings.home)
    for permit in [_find_permit(store, each, names) for each in withdraw]:
        store.sites.withdraw_permit(permit.site, permit.likeness)
    for site in names:
        set_switches(store.sites, SetSite.model_validate({"site": site, **switches}))
    if no_practice:
        with store.lock():
            consent.opt_out(store, [e for e in consent.opted_in(store) if any(covers(name, e) for name in names)])
    if practised := sorted(consent.opted_in(store)):
        say(f"Practice is allowed on {', '.join(practised)}. `--no-practice` withdraws that.")
    rows = list_switches(store.sites)
    if as_json:
        print(json.dumps([row.model_dump() for row in rows]))
    elif rows:
        _print_tables(rows)
    else:
        say("Every site has the defaults: each step is asked about, stored and learned from, and may be sent.")
