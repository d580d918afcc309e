"""The pages of Formasaurus (MIT licence), whose form fields its authors labelled by type. They are split by host."""

import hashlib
import json
import re
import sys
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from playwright.async_api import Error

from backseat_backend.harness.local_site import local_site
from backseat_shared.errors import BackseatError
from scripts.benchmarks.workflows.installing import install_once, run_command
from scripts.starter.visits import Visit, recording

REQUIREMENT = "formasaurus==0.10.0"
SENT = "/sent"
_NOTHING_FROM_OUTSIDE = (
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'\">"
)

Split = Literal["training", "development", "test"]


@dataclass(frozen=True)
class SavedPage:
    file: str
    host: str
    forms: list[tuple[str, dict[str, str]]]
    """Each form's type, and its fields' types by their names, in Formasaurus's short codes."""

    @property
    def split(self) -> Split:
        """Goes by the domain's name without its suffix, so that a firm's national sites stay together."""
        name = max(self.host.split(".")[:-1][-2:] or [self.host], key=len)
        share = hashlib.sha256(name.encode()).digest()[0] / 256
        return "test" if share < 0.22 else "development" if share < 0.3 else "training"

    @property
    def html(self) -> str:
        """The page with no script and no redirect. Its forms post to this machine, whatever is in them."""
        html = (_folder() / self.file).read_text(errors="replace")
        html = re.sub(r"(?i)<meta[^>]*refresh[^>]*>", "", html)
        html = re.sub(r"(?i)<form\b", f'<form action="{SENT}" method="post" target="_self" novalidate ', html)
        return f"<!doctype html>{_NOTHING_FROM_OUTSIDE}{html}"


@cache
def _folder() -> Path:
    def unpack(folder: Path) -> None:
        run_command([sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--dest", folder, REQUIREMENT])
        with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
            wheel.extractall(folder)

    return install_once(f"wheel-{REQUIREMENT}", unpack) / "formasaurus" / "data"


def saved_pages(split: Split) -> list[SavedPage]:
    """Lists a split's pages, those with the most fields first."""
    pages = [
        SavedPage(file, urlsplit(each["url"]).hostname or "", [*zip(each["forms"], fields, strict=True)])
        for file, each in json.loads((_folder() / "index.json").read_text()).items()
        if (fields := each.get("visible_html_fields"))
    ]
    own = (each for each in pages if each.split == split)
    return sorted(own, key=lambda page: -min(max(len(fields) for _, fields in page.forms), 6))


async def visit_saved_pages(pages: Iterable[SavedPage]) -> list[Visit]:
    visits = []
    with local_site() as site:
        async with recording() as recorder:
            for page in pages:
                try:
                    await recorder.paired.open(site.put(f"/{page.file}", page.html))
                    visits.append(Visit(page.host, await recorder.begin(), known=page))
                except (BackseatError, Error) as error:
                    print(f"{page.file} is left out: {error}", file=sys.stderr)
    return visits
