"""Records what the user does in the page as turns that can be learned from.

A correction runs from the user's first input until they hand back. It is split into turns where the page
changes, so that each turn's calls all refer to the one observation before it, as a model's do.
"""

from collections.abc import Sequence
from typing import Literal

from backseat_backend.episode.transcript import SECRET_FEEDBACK, Transcript, View
from backseat_shared.prompt.steps import USER_FEEDBACK, is_secret
from backseat_shared.protocol.calls import MAX_CALLS_PER_TURN, Call, target_of
from backseat_shared.protocol.messages import Acted, Remarked, UserEvent
from backseat_shared.protocol.observation import Observation, element_named
from backseat_shared.protocol.status import CallStatus
from backseat_shared.sign_in import is_hand_over, sign_in_elements
from backseat_shared.tables import Actor, Outcome, Turn


def _revises(event: Acted, earlier: Call, earlier_page: Observation | None) -> bool:
    """Whether the call takes the place of the one before: a second value for a field, or a double click's end."""
    call = event.call
    if call.name == "click" and earlier.name == "click":
        return event.before == earlier_page and call == earlier.model_copy(update={"clicks": earlier.clicks + 1})
    if call.name not in ("write", "select") or call.name != earlier.name or target_of(call) != target_of(earlier):
        return False
    # A field that is empty again has handed its value on, as one for tags does.
    field = element_named(target_of(call), event.before)
    if call.name == "write" and earlier.name == "write":
        return not call.is_edit and not (field and field.value == "" and earlier.message)
    return earlier.name == "select" and not (field and field.value is not None and field.value != earlier.option)


def _signs_in(call: Call, page: Observation | None) -> bool:
    if page is None:
        return False
    form, target = sign_in_elements(page), target_of(call)
    goes_to_focus = call.name in ("press_keys", "write") and target is None
    is_in_form = any(each.name == target or (goes_to_focus and "focused" in each.states) for each in form)
    return is_in_form or (is_hand_over(page) and call.name not in ("goto_url", "go_back", "switch_tab"))


def _enters_secret(turn: Turn) -> bool:
    page = turn.observation or Observation.blank()
    return CallStatus.SECRET in turn.results or any(is_secret(call, page) for call in turn.calls)


def _is_private(turn: Turn) -> bool:
    """Tells whether the turn enters a secret, signs in, or goes to a sign-in. Such a turn corrects no proposal."""
    on_the_way = len(turn.calls) == 1 and turn.calls[0].name == "click" and is_hand_over(turn.next_observation)
    return on_the_way or _enters_secret(turn) or _signs_in(turn.calls[0], turn.observation)


def _must_split(turn: Turn, event: Acted) -> bool:
    """Tells whether the event starts a new turn. A turn has one page, and keeps private calls apart from others."""
    page = turn.observation
    if (page and not page.same_layout(event.before)) or len(turn.calls) == MAX_CALLS_PER_TURN:
        return True
    was_private = _enters_secret(turn) or _signs_in(turn.calls[0], page)
    is_private = event.secret or is_secret(event.call, event.before) or _signs_in(event.call, event.before)
    return was_private != is_private and not is_hand_over(page)


def _compare(transcript: Transcript, turn: Turn, proposal: Turn) -> Literal["all", "so far", "differs"]:
    """Compares the proposal with all that the user has done in its place, which may be several turns."""
    done = [call for each in transcript.turns if each.corrects == proposal.id for call in each.calls] or turn.calls
    if done != proposal.calls[: len(done)]:
        return "differs"
    return "all" if all(call.name in ("done", "wait", "read") for call in proposal.calls[len(done) :]) else "so far"


class Correction:
    def __init__(self, transcript: Transcript, proposal: Turn | None, view: View) -> None:
        self._transcript = transcript
        self._proposal = proposal
        self._view = view
        self._turn: Turn | None = None
        self._last_page: Observation | None = None

    def add(self, event: Acted) -> None:
        # The event's own reading of the page is exact, but only ours comes with a screenshot.
        same_page = self._view.observation.same_layout(event.before)
        before = View(event.before, self._view.screenshot if same_page else None)
        turn = self._turn
        revises = bool(turn and _revises(event, turn.calls[-1], self._last_page))
        self._last_page = event.before
        if turn and not (revises and event.call.name == "click") and _must_split(turn, event):
            self._transcript.set_next_state(turn, before)
            proposal, revises = self._proposal, False
            self.close()
            if proposal and _compare(self._transcript, turn, proposal) == "so far":
                self._proposal = proposal  # the next turn may still depart from it
        if self._turn is None:
            corrects = self._proposal.id if self._proposal else None
            self._turn = self._transcript.add(Actor.USER, before, corrects=corrects)
        turn = self._turn
        kept = -1 if revises else None
        line, status = (SECRET_FEEDBACK, CallStatus.SECRET) if event.secret else (USER_FEEDBACK, CallStatus.OK)
        calls, events = [*turn.calls[:kept], event.call], [*turn.events, event.id]
        feedback, statuses = [*turn.feedback[:kept], line], [*turn.results[:kept], status]
        self._transcript.update(turn, calls=calls, events=events, feedback=feedback, statuses=statuses)

    def saw(self, view: View) -> None:
        """Records the page as it settled after the user's last call."""
        self._view = view
        if self._turn:
            self._transcript.set_next_state(self._turn, view)

    def close(self) -> None:
        """Ends the open turn. From here on the trainer may pick it up."""
        turn, proposal = self._turn, self._proposal
        self._turn = self._proposal = None
        self.conclude(self._transcript, turn, proposal)

    @staticmethod
    def conclude(transcript: Transcript, turn: Turn | None, proposal: Turn | None) -> None:
        """Sets the outcomes. Doing only the first of a proposal's calls neither approves nor corrects it."""
        match = _compare(transcript, turn, proposal) if turn and proposal else None
        agreed, private = match in ("all", "so far"), bool(turn and _is_private(turn))
        if proposal:
            outcome = Outcome.CORRECTED if match == "differs" and not private else Outcome.WITHDRAWN
            transcript.update(proposal, outcome=Outcome.ALLOWED if match == "all" else outcome)
        if turn:
            transcript.update(turn, outcome=Outcome.NOTED if agreed or private else Outcome.SHOWN)


def salvage(transcript: Transcript, events: Sequence[UserEvent], proposal: tuple[Turn, View] | None = None) -> None:
    """Makes turns of what the user did and said, in an episode that ended too soon to take it in."""
    correction = Correction(transcript, *(proposal or (None, View(Observation.blank(), None))))
    for event in events:
        if isinstance(event, Acted):
            correction.add(event)
        elif isinstance(event, Remarked):
            correction.close()
            transcript.add(Actor.USER, None, remark=event.text, outcome=Outcome.NOTED, events=[event.id])
    correction.close()
