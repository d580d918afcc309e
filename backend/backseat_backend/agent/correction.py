"""From what the user does in the page to turns that can be learned from.

A correction runs from the user's first input until they hand back. It is split into turns where the page
changes, so that each turn's calls all refer to the one observation before it, as a model's do.
"""

from collections.abc import Sequence

from backseat_backend.agent.browser import View
from backseat_backend.agent.transcript import SECRET_FEEDBACK, Transcript
from backseat_shared.lessons.capture import is_hand_over
from backseat_shared.prompt.steps import USER_FEEDBACK, is_masked
from backseat_shared.protocol.calls import MAX_CALLS_PER_TURN, Call
from backseat_shared.protocol.messages import Acted, Remarked, UserEvent
from backseat_shared.protocol.observation import Observation
from backseat_shared.store.tables import Actor, Outcome, Turn


def _revises(call: Call, earlier: Call) -> bool:
    """A second value for the same field: only the last one was meant."""
    if call.name == "write" and earlier.name == "write":
        return call.target == earlier.target
    return call.name == "select" and earlier.name == "select" and call.target == earlier.target


def _is_private(turn: Turn) -> bool:
    """Entering a secret, signing in, or going there. It says nothing about what the agent proposed."""
    on_the_way = len(turn.calls) == 1 and turn.calls[0].name == "click" and is_hand_over(turn.next_observation)
    secret = SECRET_FEEDBACK in turn.feedback or any(map(is_masked, turn.calls))
    return secret or on_the_way or is_hand_over(turn.observation)


class Correction:
    def __init__(self, transcript: Transcript, proposal: Turn | None, view: View) -> None:
        self._transcript = transcript
        self._proposal = proposal
        self._view = view
        self._turn: Turn | None = None

    def add(self, event: Acted) -> None:
        # The event's own reading of the page is exact, but only ours comes with a screenshot.
        same_page = self._view.observation.same_layout(event.before)
        before = View(event.before, self._view.screenshot if same_page else None)
        turn = self._turn
        moved_on = turn and turn.observation and not turn.observation.same_layout(event.before)
        if turn and (moved_on or len(turn.calls) == MAX_CALLS_PER_TURN):
            self._transcript.set_next_state(turn, before)
            self.close()
        if self._turn is None:
            corrects = self._proposal.id if self._proposal else None
            self._turn = self._transcript.add(Actor.USER, before, corrects=corrects)
        turn = self._turn
        kept = -1 if turn.calls and _revises(event.call, turn.calls[-1]) else None
        feedback = SECRET_FEEDBACK if event.secret else USER_FEEDBACK
        calls, lines = [*turn.calls[:kept], event.call], [*turn.feedback[:kept], feedback]
        self._transcript.update(turn, calls=calls, feedback=lines, events=[*turn.events, event.id])

    def saw(self, view: View) -> None:
        """The page as it settled after the user's last call."""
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
        agreed = bool(turn and proposal and turn.calls == proposal.calls[: len(turn.calls)])
        private = bool(turn and _is_private(turn))
        if proposal:
            outcome = Outcome.ALLOWED if agreed else Outcome.CORRECTED if turn and not private else Outcome.WITHDRAWN
            transcript.update(proposal, outcome=outcome)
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
