"""Makes good the site rules that an earlier release stored in a spelling that matches no page."""

import contextlib
import re

from sqlalchemy import Engine
from sqlmodel import Session, select

from backseat_shared.errors import BackseatError
from backseat_shared.sites import parse_site
from backseat_shared.tables import SiteRule


def find_sites_meant(rule: str) -> list[str]:
    """Returns the sites that a stored rule was meant for, which are none if that cannot be told."""
    sites = []
    for part in re.split("[,;|]", rule):
        with contextlib.suppress(BackseatError):
            sites.append(parse_site(part))
    return sites


def respell_rules(engine: Engine) -> None:
    """Moves each such rule to the sites that were meant. Where one has a rule already, the stricter switch holds."""
    with Session(engine) as session:
        if all(find_sites_meant(site) in ([], [site]) for site in session.exec(select(SiteRule.site))):
            return
        session.connection().exec_driver_sql("BEGIN IMMEDIATE")  # another process may be opening the store too
        for old in session.exec(select(SiteRule)).all():
            if (sites := find_sites_meant(old.site)) in ([], [old.site]):
                continue
            for site in sites:
                rule = session.get(SiteRule, site) or SiteRule(site=site)
                rule.blocked, rule.store = rule.blocked or old.blocked, rule.store and old.store
                rule.train, rule.send = rule.train and old.train, rule.send and old.send
                session.add(rule)
            session.delete(old)
        session.commit()
