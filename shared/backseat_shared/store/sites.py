"""What the user has decided about sites: the block list, the privacy switches, and autopilot."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Engine
from sqlmodel import Session, col, delete, select

from backseat_shared.sites import covers
from backseat_shared.tables import Grant, Permit, SiteRule

Use = Literal["see", "store", "train", "send"]


@dataclass(frozen=True)
class Rules:
    rows: Sequence[SiteRule] = ()

    def against(self, use: Use) -> list[str]:
        """Returns the sites whose rule forbids this use. Blocking forbids all, and what is not stored cannot teach."""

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
            if row.blocked:
                covered = [each for each in session.exec(select(Permit.site)) if covers(site, each)]
                session.exec(delete(Permit).where(col(Permit.site).in_(covered)))
            session.commit()

    def copy(self, rules: Rules) -> None:
        """Takes another store's rules in place of its own."""
        with Session(self._engine) as session:
            session.exec(delete(SiteRule))
            session.add_all(SiteRule(**row.model_dump()) for row in rules.rows)
            session.commit()

    def granted(self, profile: str | None = None) -> frozenset[str]:
        """Returns the sites on autopilot in this profile, or in any."""
        query = select(Grant.site) if profile is None else select(Grant.site).where(Grant.profile == profile)
        with Session(self._engine) as session:
            return frozenset(session.exec(query))

    def grant(self, site: str, profile: str) -> None:
        with Session(self._engine) as session:
            session.merge(Grant(profile=profile, site=site))
            session.commit()

    def revoke(self, site: str, profile: str | None = None) -> None:
        """Withdraws autopilot with its permits, in this profile or in all."""
        with Session(self._engine) as session:
            for table in (Grant, Permit):
                statement = delete(table).where(col(table.site) == site)
                session.exec(statement if profile is None else statement.where(col(table.profile) == profile))
            session.commit()

    def permits(self, profile: str | None = None, site: str | None = None) -> Sequence[Permit]:
        """Returns the permits of this profile and this site, or of any, oldest first."""
        query = select(Permit).order_by(col(Permit.created_at))
        query = query if profile is None else query.where(Permit.profile == profile)
        with Session(self._engine) as session:
            return session.exec(query if site is None else query.where(Permit.site == site)).all()

    def add_permit(self, permit: Permit) -> None:
        """Stores a permit, unless the site's autopilot has been withdrawn meanwhile."""
        with Session(self._engine) as session:
            session.merge(permit)
            session.flush()  # takes the write lock, so that no withdrawal comes between the check and the commit
            if session.get(Grant, {"profile": permit.profile, "site": permit.site}):
                session.commit()

    def withdraw_permit(self, site: str, likeness: str, profile: str | None = None) -> None:
        """Deletes a permit, in this profile or in all."""
        statement = delete(Permit).where(col(Permit.site) == site, col(Permit.likeness) == likeness)
        with Session(self._engine) as session:
            session.exec(statement if profile is None else statement.where(col(Permit.profile) == profile))
            session.commit()
