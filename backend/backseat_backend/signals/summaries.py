"""An episode in figures."""

from collections.abc import Sequence

from backseat_shared.sites import site_of
from backseat_shared.store.signals import outcome_of
from backseat_shared.store.store import Store
from backseat_shared.store.tables import Actor, Episode, EpisodeStatus, Outcome, Source, Summary, Turn


def summarise(store: Store, episode: Episode, turns: Sequence[Turn]) -> None:
    """The model's own `done` is no success: without a thumb, a checker or a trusted judge, nobody knows."""
    if episode.revisits:
        return
    own = [turn for turn in turns if turn.actor == Actor.POLICY]
    signals = store.signals.heeded(episode.id)
    outcome = outcome_of([each for each in signals if each.turn_id is None])
    told_off = {
        e.turn_id for e in signals if episode.session and e.source == Source.USER and (e.hint or (e.value or 0) < 0)
    }
    gave_out = bool(own) and episode.status == EpisodeStatus.FAILED
    first = next((site_of(turn.observation.url) for turn in turns if turn.observation), None)
    summary = Summary(
        episode_id=episode.id,
        started_at=episode.started_at,
        agent=episode.agent,
        site=first or next(iter(episode.sites), ""),
        adapter=(own[0].adapter or episode.model) if own else None,
        turns=len(turns),
        corrections=sum(turn.outcome in (Outcome.CORRECTED, Outcome.REJECTED) or turn.id in told_off for turn in own),
        success=outcome == 1 if outcome is not None else False if gave_out else None,
    )
    with store.session() as session:
        session.merge(summary)
        session.commit()
