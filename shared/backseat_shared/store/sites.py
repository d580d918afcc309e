"""What the user has decided about sites: the block list, the privacy switches, and autopilot."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Engine
from sqlmodel import Session, col, delete, select

from backseat_shared.sites import covers
from backseat_shared.store.tables import Grant, SiteRule

Use = Literal["see", "store", "train", "send"]


@dataclass(frozen=True)
class Rules:
    rows: Sequence[SiteRule] = ()

    def against(self, use: Use) -> list[str]:
        """The sites whose rule forbids this use. A blocked site is put to none, and what is not stored cannot teach."""

        def permits(row: SiteRule) -> bool:
            switches = {"see": True, "store": row.store, "train": row.store and row.train, "send": row.send}
            return switches[use] and not row.blocked

        return [row.site for row in self.rows if not permits(row)]

    def allow(self, use: Use, sites: Iterable[str]) -> bool:
        forbidden = self.against(use)
        return not any(covers(rule, site) for site in sites for rule in forbidden)


class Sites:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def rules(self) -> Rules:
        with Session(self._engine) as session:
            return Rules(session.exec(select(SiteRule).order_by(SiteRule.site)).all())

    def switch(self, site: str, **switches: bool | None) -> None:
        """Sets those of `blocked`, `store`, `train` and `send` that are not None."""
        with Session(self._engine) as session:
            row = session.get(SiteRule, site) or SiteRule(site=site)
            row.sqlmodel_update({name: on for name, on in switches.items() if on is not None})
            session.add(row)
            session.flush()
            if row.model_dump() == SiteRule(site=site).model_dump():
                session.delete(row)
            session.commit()

    def copy(self, rules: Rules) -> None:
        """Takes another store's rules in place of its own."""
        with Session(self._engine) as session:
            session.exec(delete(SiteRule))
            session.add_all(SiteRule(**row.model_dump()) for row in rules.rows)
            session.commit()

    def granted(self, profile: str | None = None) -> frozenset[str]:
        """The sites on autopilot in this profile, or in any."""
        query = select(Grant.site) if profile is None else select(Grant.site).where(Grant.profile == profile)
        with Session(self._engine) as session:
            return frozenset(session.exec(query))

    def grant(self, site: str, profile: str) -> None:
        with Session(self._engine) as session:
            session.merge(Grant(profile=profile, site=site))
            session.commit()

    def revoke(self, site: str, profile: str | None = None) -> None:
        """In this profile, or in all."""
        statement = delete(Grant).where(col(Grant.site) == site)
        with Session(self._engine) as session:
            session.exec(statement if profile is None else statement.where(col(Grant.profile) == profile))
            session.commit()
