"""`backseat judge`, and the judge that the server asks."""

import json
import tempfile
from pathlib import Path

from backseat_backend.cli.console import progress, say
from backseat_backend.cli.wiring import load_model, run_until_signalled
from backseat_backend.evaluation.judge_check import check_judge, known_episodes
from backseat_backend.signals.judge import Judge, make_judge
from backseat_shared.errors import BackseatError
from backseat_shared.settings import Settings
from backseat_shared.store.store import Store
from backseat_shared.tables import JudgeCheck


def chosen_judge(settings: Settings) -> Judge | None:
    if settings.judge == "off":
        return None
    if settings.judge == "local":
        from backseat_backend.signals.local import LocalVoice

        return Judge(LocalVoice(load_model(settings, settings.chat_model)))
    if judge := make_judge(settings):
        return judge
    refusal = "BACKSEAT_JUDGE=endpoint needs BACKSEAT_JUDGE_ENDPOINT and BACKSEAT_JUDGE_MODEL, or --endpoint."
    raise BackseatError(refusal)


def trusted_judge(settings: Settings, store: Store) -> Judge | None:
    if (judge := chosen_judge(settings)) is None:
        return None
    if not any(name == judge.name for name, _ in store.signals.trusted()):
        say(f"The judge {judge.name} is not asked until `backseat judge` finds it better than chance.", "yellow")
    return judge


async def measured(judge: Judge, settings: Settings, episodes: int, seed: int) -> list[JudgeCheck]:
    with tempfile.TemporaryDirectory() as folder, progress("Asking the judge") as report:
        scratch = Store(Path(folder))
        say(f"Playing {episodes} MiniWoB++ episodes, half of them with a slip.")
        known = await known_episodes(scratch, episodes, seed, settings.chromium)
        return await check_judge(judge, scratch, known, lambda done: report(done, episodes, ""))


def judge(settings: Settings, episodes: int, seed: int, as_json: bool) -> None:
    store = Store(settings.home)
    if (chosen := chosen_judge(settings)) is None:
        raise BackseatError("No judge is chosen. Set BACKSEAT_JUDGE to local or endpoint.")
    checks = run_until_signalled(measured(chosen, settings, episodes, seed))
    with store.session() as session:
        for check in checks:
            session.merge(check)
        session.commit()
    if as_json:
        print(json.dumps([check.model_dump(mode="json", exclude={"created_at"}) for check in checks]))
        return
    for each in checks:
        successes, failures = f"{each.successes_found} of {each.successes}", f"{each.failures_found} of {each.failures}"
        fate = "It will be asked, and trained on." if each.trusted else "No better than chance: it will not be asked."
        print(f"On {each.question}s it found {successes} successes, {failures} failures. {fate}")
