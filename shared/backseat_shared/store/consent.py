"""What the user has allowed for practising routines: a sign-in for each site, and an approval for each routine.

A site is opted in for as long as it has a sign-in, which may be an empty one. Changes take the store's lock, so that a
practice that is running cannot bring back what was forgotten or withdrawn.
"""

from collections.abc import Collection
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from pydantic import BaseModel, ConfigDict, ValidationError
from sqlmodel import col, delete, select

from backseat_shared.errors import BackseatError, StoreError
from backseat_shared.files import read_if_there, write_atomically
from backseat_shared.routines.approval import Approval
from backseat_shared.sites import domain_of
from backseat_shared.store.groups import PRACTICE_FOLDER
from backseat_shared.store.routines import GONE, Current, sites_of
from backseat_shared.store.store import Store
from backseat_shared.tables import RoutineApproval, RoutineVersion


class Cookie(BaseModel):
    model_config = ConfigDict(extra="allow")

    name: str
    value: str
    domain: str
    path: str = "/"
    httpOnly: bool = False


class Origin(BaseModel):
    model_config = ConfigDict(extra="allow")

    origin: str
    localStorage: list[dict[str, str]] = []


class SignIn(BaseModel):
    """Playwright's storage state, and the browser that it was made in, to which some sites tie a session."""

    cookies: list[Cookie]
    origins: list[Origin] = []
    user_agent: str = ""

    @property
    def storage_state(self) -> Any:
        return self.model_dump(exclude={"user_agent"})

    def of(self, site: str) -> "SignIn":
        """Returns the part that belongs to the site's domain, without that of an identity provider, say."""
        domain = domain_of(f"http://{site}")
        cookies = [each for each in self.cookies if domain_of(f"http://{each.domain.lstrip('.')}") == domain]
        origins = [each for each in self.origins if domain_of(each.origin) == domain]
        return SignIn(cookies=cookies, origins=origins, user_agent=self.user_agent)

    def for_scripts(self) -> "SignIn":
        """Returns what a page's scripts can read, which is all that a recorded page needs."""
        return self.model_copy(update={"cookies": [each for each in self.cookies if not each.httpOnly]})


def _folder(store: Store) -> Path:
    return store.home / PRACTICE_FOLDER / "sign-ins"


def _path(store: Store, site: str) -> Path:
    return _folder(store) / f"{quote(site, safe='')}.json"


def opted_in(store: Store) -> set[str]:
    return {unquote(each.stem) for each in _folder(store).glob("*.json")}


def _read_sign_in(store: Store, site: str) -> SignIn:
    if (content := read_if_there(path := _path(store, site))) is None:
        raise BackseatError(f"Practice is not allowed on {site}.")
    try:
        return SignIn.model_validate_json(content)
    except ValidationError as error:
        raise StoreError(f"{path} is damaged. Delete it, and sign in for practice again.") from error


def sign_in_for(store: Store, sites: Collection[str]) -> SignIn:
    """Returns the sites' sign-ins as one. Raises if a site is not opted in."""
    each_own = [_read_sign_in(store, site) for site in sorted(sites)]
    cookies = {(each.name, each.domain, each.path): each for own in each_own for each in own.cookies}
    origins = {each.origin: each for own in each_own for each in own.origins}
    user_agent = next((own.user_agent for own in each_own if own.user_agent), "")
    return SignIn(cookies=[*cookies.values()], origins=[*origins.values()], user_agent=user_agent)


def opt_in(store: Store, site: str, sign_in: SignIn) -> None:
    with store.lock():
        write_atomically(_path(store, site), sign_in.of(site).model_dump_json().encode())


def renew_sign_in(store: Store, sites: Collection[str], sign_in: SignIn) -> None:
    """Keeps what a site has changed, such as a rotated token, for those of the sites that are still opted in."""
    with store.lock():
        for site in opted_in(store).intersection(sites):
            write_atomically(_path(store, site), sign_in.of(site).model_dump_json().encode())


def opt_out(store: Store, sites: Collection[str]) -> None:
    """Deletes the sites' sign-ins, and the approvals of routines that visit them. The caller has the store's lock."""
    for site in sites:
        _path(store, site).unlink(missing_ok=True)
    drop_approvals(store, [each.id for each in store.routines.all() if sites_of(each.body).intersection(sites)])


def drop_approvals(store: Store, routine_ids: Collection[str]) -> None:
    versions = select(RoutineVersion.id).where(col(RoutineVersion.routine_id).in_(routine_ids))
    with store.session() as session:
        session.exec(delete(RoutineApproval).where(col(RoutineApproval.version_id).in_(versions)))
        session.commit()


def approval_of(store: Store, routine: Current) -> Approval:
    with store.session() as session:
        row = session.get(RoutineApproval, routine.version.id)
    return row.body if row else Approval()


def save_approval(store: Store, routine: Current, approval: Approval) -> None:
    with store.lock(), store.session() as session:
        if session.get(RoutineVersion, routine.version.id) is None:
            raise BackseatError(GONE)
        if missing := sites_of(routine.body) - opted_in(store):
            raise BackseatError(f"Practice is not allowed on {min(missing)}.")
        session.merge(RoutineApproval(version_id=routine.version.id, body=approval))
        session.commit()
