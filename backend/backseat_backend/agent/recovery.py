"""Takes up an episode again from the store, after the backend restarted or the browser was long away."""

from dataclasses import dataclass

from sqlmodel import select

from backseat_backend.agent.browser import DISCONNECTED, UNKNOWN_FEEDBACK
from backseat_backend.agent.correction import Correction, salvage
from backseat_backend.episode.transcript import Transcript, View
from backseat_shared.protocol.messages import EXTENSION_MESSAGE, Acted, Control, Remarked, Running, UserEvent
from backseat_shared.protocol.status import CallStatus
from backseat_shared.store.store import Store
from backseat_shared.tables import Actor, Episode, EpisodeStatus, Outcome, Turn, new_id


@dataclass(frozen=True)
class Recovered:
    transcript: Transcript
    events: list[UserEvent]
    """What the user did that no turn holds yet, then one that puts the task back into its phase."""
    proposal: tuple[Turn, View] | None
    """The turn that was waiting for the user's answer, with its page."""


def _close_what_was_cut_short(transcript: Transcript) -> None:
    for turn in transcript.turns:
        performing = turn.actor != Actor.USER and turn.outcome in (Outcome.ALLOWED, Outcome.UNATTENDED)
        if turn.actor == Actor.USER and turn.outcome == Outcome.OPEN and turn.calls:
            proposal = next((each for each in transcript.turns if each.id == turn.corrects), None)
            Correction.conclude(transcript, turn, proposal)
        elif performing and turn is transcript.turns[-1] and (left := len(turn.calls) - len(turn.feedback)):
            transcript.add_results(turn, [UNKNOWN_FEEDBACK], CallStatus.UNKNOWN)
            transcript.add_results(turn, ["not done: the backend had stopped"] * (left - 1), CallStatus.SKIPPED)


def recover(store: Store, running: Running, profile: str) -> Recovered | None:
    """Reopens a stored episode. Returns None unless it is this profile's, and was cut off rather than ended."""
    episode = store.episode(running.episode_id)
    if not episode or episode.profile != profile:
        return None
    if episode.status != EpisodeStatus.RUNNING and episode.error != DISCONNECTED:
        return None
    # The attachments themselves were never stored.
    episode.sqlmodel_update({"status": EpisodeStatus.RUNNING, "error": None, "ended_at": None, "files": []})
    episode.sqlmodel_update({"extracted": 0, "judged_by": None})
    store.save(episode)
    transcript = Transcript(store, episode, store.turns(episode.id))
    _close_what_was_cut_short(transcript)

    taken = {event_id for turn in transcript.turns for event_id in turn.events}
    stored = [EXTENSION_MESSAGE.validate_python(row.payload) for row in store.events(episode.id) if row.id not in taken]
    events: list[UserEvent] = [event for event in stored if isinstance(event, Acted | Remarked)]
    if running.phase == "user":
        events.append(Control(id=new_id(), episode_id=episode.id, action="take_over"))
    elif running.phase == "paused":
        events.append(Control(id=new_id(), episode_id=episode.id, action="pause"))

    last = transcript.turns[-1] if transcript.turns else None
    is_unanswered = last and last.actor != Actor.USER and last.outcome in (Outcome.OPEN, Outcome.WITHDRAWN)
    if not (last and is_unanswered and last.observation):
        return Recovered(transcript, events, None)
    transcript.update(last, outcome=Outcome.WITHDRAWN)
    return Recovered(transcript, events, (last, View(last.observation, store.screenshots.get(last.screenshot))))


def close_abandoned(store: Store, profile: str, spared: str | None) -> None:
    """Ends the tasks that a killed backend left running and their browser no longer has, with all that the user did."""
    unread = select(Episode).where(Episode.extracted == 0, Episode.profile == profile)
    with store.session() as session:
        left = [each.id for each in session.exec(unread) if each.status == EpisodeStatus.RUNNING and each.id != spared]
    for episode_id in left:
        if recovered := recover(store, Running(episode_id=episode_id, phase="stopped"), profile):
            salvage(recovered.transcript, recovered.events, recovered.proposal)
            recovered.transcript.end(EpisodeStatus.FAILED, error="Backseat was stopped in mid-task.")
