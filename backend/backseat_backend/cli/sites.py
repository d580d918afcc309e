"""`backseat sites`."""

import json
from collections.abc import Mapping, Sequence

from rich.console import Console
from rich.table import Table

from backseat_backend.cli.console import printable, say
from backseat_backend.server.switches import list_switches, set_switches, site_named
from backseat_shared.errors import BackseatError
from backseat_shared.protocol.messages import SetSite, SiteSwitches
from backseat_shared.settings import Settings
from backseat_shared.store.store import Store


def sites(settings: Settings, typed: Sequence[str], switches: Mapping[str, bool | None], as_json: bool) -> None:
    names = [*map(site_named, typed)]  # all are checked before any is changed
    if not names and any(on is not None for on in switches.values()):
        raise BackseatError("Name the site to change, as in `backseat sites example.com --block`.")
    store = Store(settings.home)
    for site in names:
        set_switches(store.sites, SetSite.model_validate({"site": site, **switches}))
    rows = [row.model_dump() for row in list_switches(store.sites)]
    if as_json:
        print(json.dumps(rows))
    elif rows:
        table = Table(*SiteSwitches.model_fields, box=None, pad_edge=False)
        for site, *values, permits in map(dict.values, rows):
            table.add_row(printable(site), *("yes" if on else "no" for on in values), str(len(permits)))
        Console(markup=False, highlight=False, emoji=False).print(table)
    else:
        say("Every site has the defaults: each step is asked about, stored and learned from, and may be sent.")
