"""What came of a call, as a typed value. Rewards and control flow read this; the line of feedback is for the model."""

import re
from collections.abc import Sequence
from enum import StrEnum


class CallStatus(StrEnum):
    OK = "ok"
    UNCHANGED = "unchanged"  # it ran, and the page is as it was
    NOT_SCROLLED = "not_scrolled"  # a scroll was at its end already
    SECRET = "secret"  # the user typed a secret, which was not recorded
    UNKNOWN = "unknown"  # the connection was lost during it
    FAILED = "failed"
    INTERRUPTED = "interrupted"  # the page changed under it, or the debugger was detached
    UNRESPONSIVE = "unresponsive"  # the page did not answer
    REFUSED = "refused"  # by the guard or a site rule
    OFF_SITE = "off_site"  # it led out of the sites that it may use
    SKIPPED = "skipped"  # an earlier call ended the turn, or the user stepped in
    OBJECTED = "objected"  # the user turned it down


ERRORS = {CallStatus.FAILED, CallStatus.INTERRUPTED, CallStatus.UNRESPONSIVE}
REFUSALS = {CallStatus.REFUSED, CallStatus.OFF_SITE}
NOT_TRIED = {CallStatus.SKIPPED, CallStatus.OBJECTED}
NOT_DONE = ERRORS | REFUSALS | NOT_TRIED

_WORDINGS = {
    CallStatus.SECRET: "done by the user;",
    CallStatus.UNKNOWN: "unknown",
    CallStatus.INTERRUPTED: "failed: the (page (has )?changed|debugger|tab that)",
    CallStatus.UNRESPONSIVE: "failed: .*page is not responding",
    CallStatus.FAILED: "failed",
    CallStatus.OFF_SITE: "refused: that leads to another site",
    CallStatus.REFUSED: "refused",
    CallStatus.OBJECTED: "not done: the user objected",
    CallStatus.SKIPPED: "not done",
    CallStatus.UNCHANGED: "[^;]*; page unchanged",
    CallStatus.NOT_SCROLLED: "[^;]*; nothing moved",
}


def infer_status(feedback: str) -> CallStatus:
    """Reads a status out of a line that has none: one from an older extension, or stored before format 9."""
    return next((status for status, start in _WORDINGS.items() if re.match(start, feedback)), CallStatus.OK)


def statuses_of(feedback: Sequence[str], recorded: Sequence[CallStatus]) -> list[CallStatus]:
    """Returns one status for each line of feedback."""
    return [*recorded[: len(feedback)], *map(infer_status, feedback[len(recorded) :])]
