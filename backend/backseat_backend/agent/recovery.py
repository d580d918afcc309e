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
    """The one that was waiting for an answer, with its page."""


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
    """None unless this store has that episode, from this profile, and it was cut off rather than ended."""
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

    events: list[UserEvent] = []
    if running.phase in ("user", "paused"):
        events.append(
            Control(id=new_id(), episode_id=episode.id, action="take_over" if running.phase == "user" else "pause")
        )
    taken = {event_id for turn in transcript.turns for event_id in turn.events}
    stored = [EXTENSION_MESSAGE.validate_python(row.payload) for row in store.events(episode.id) if row.id not in taken]
    events[:0] = [event for event in stored if isinstance(event, Acted | Remarked)]

    last = transcript.turns[-1] if transcript.turns else None
    if (
        not last
        or last.actor == Actor.USER
        or last.outcome not in (Outcome.OPEN, Outcome.WITHDRAWN)
        or not last.observation
    ):
        return Recovered(transcript, events, None)
    transcript.update(last, outcome=Outcome.WITHDRAWN)
    return Recovered(transcript, events, (last, View(last.observation, store.screenshots.get(last.screenshot))))


def close_abandoned(store: Store, profile: str, spared: str | None) -> None:
    """Ends the tasks that a killed backend left running and their browser no longer has, with all that the user did."""
    unread = select(Episode).where(Episode.extracted == 0, Episode.profile == profile)
    with store.session() as session:
        left = [each.id for each in session.exec(unread) if each.status == EpisodeStatus.RUNNING and each.id != spared]
    for recovered in filter(
        None, (recover(store, Running(episode_id=each, phase="stopped"), profile) for each in left)
    ):
        salvage(recovered.transcript, recovered.events, recovered.proposal)
        recovered.transcript.end(EpisodeStatus.FAILED, error="Backseat was stopped in mid-task.")
