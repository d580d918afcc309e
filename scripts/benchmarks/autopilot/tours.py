"""The pages of each development application on which controls are collected."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tour:
    stops: tuple[str, ...]
    """The pages to visit. Each is a path, followed after ` > ` by any selectors to click to get to the page."""
    openers: str = ""
    """Selects what opens a menu, a dialog or a folded part. Each is clicked once, for the controls behind it."""


def _under(prefix: str, paths: str) -> tuple[str, ...]:
    return tuple(prefix + path for path in paths.split())


_REPOSITORY = "/morgan/storefront"

TOURS = {
    "django_admin": Tour(
        (
            *_under("/admin", "/ /password_change/ /auth/group/ /auth/group/add/ /auth/group/1/change/"),
            *_under("/admin/auth/user", "/?q=mokafor /add/ /1/change/ /1/password/ /1/history/ /1/delete/"),
        )
    ),
    "gitea": Tour(
        (
            *_under("", "/ /issues /notifications /explore/repos /morgan /repo/create /org/create"),
            _REPOSITORY,
            *_under(_REPOSITORY, "/issues /issues/1 /issues/new /labels /milestones /milestones/new /pulls /branches"),
            *_under(_REPOSITORY, "/releases/new /projects/new /wiki?action=_new /src/branch/main/README.md"),
            *_under(_REPOSITORY, "/_edit/main/README.md /commits/branch/main /settings"),
            *_under(f"{_REPOSITORY}/settings", "/collaboration /hooks /branches /tags /keys"),
            "/user/settings",
            *_under("/user/settings", "/account /appearance /security /applications /keys /repos"),
            "/-/admin",
            *_under("/-/admin", "/users /users/1/edit /emails /repos /notices /config/settings /monitor/cron"),
            f"{_REPOSITORY}/issues > .issue-checkbox-all",
        ),
        openers=".ui.dropdown:not(.selection), .show-modal, .show-panel, .delete-button, details:not([open]) > summary",
    ),
    "mailpit": Tour(
        ("/", "/search?q=the", "/ > #message-page a.message"),
        openers="[data-bs-toggle=dropdown], [data-bs-toggle=modal], [data-bs-toggle=tab]",
    ),
    "dokuwiki": Tour(
        (
            *_under("/doku.php?id=wiki:welcome&do=", "show edit revisions backlink recent index media profile admin"),
            *_under("/doku.php?do=admin&page=", "usermanager acl config styling revert logviewer popularity"),
            "/doku.php?do=search&q=wiki",
            "/doku.php?do=media&ns=wiki&image=wiki:dokuwiki-128.png",
        )
    ),
    "fossil": Tour(
        (
            *_under("/", "home timeline brlist taglist ticket tktnew reportlist rptview?rn=1 rptedit?rn=1 wcontent"),
            *_under("/", "wiki?name=Storefront wikiedit?name=Storefront whistory?name=Storefront wikinew technoteedit"),
            *_under("/", "attachadd?page=Storefront forum forumnew login info/trunk ci_edit?r=trunk setup shun"),
            *_under("/setup_", "ulist uedit?id=1 access config timeline skin logo"),
            "/rptview?rn=1 > table.report td a",
            "/rptview?rn=1 > table.report td a > .submenu a:text-is('Edit')",
            "/rptview?rn=1 > table.report td a > .submenu a:text-is('Edit') > [name=preview]",
        )
    ),
}
