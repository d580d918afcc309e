"""The model that the user has chosen. The server answers while it loads, and it can be changed between tasks."""

import asyncio
import io
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from typing import Literal, TypeVar

from PIL import Image, ImageDraw

from backseat_backend.policy.base import Policy, Respond
from backseat_backend.policy.credentials import read_credentials
from backseat_backend.policy.footprint import DOWNLOAD_GB, MEMORY_GB, has_torch, is_downloaded
from backseat_backend.policy.keys import place_of_key, remove_key, save_key, trying_key
from backseat_backend.safety.guard import aimed_at
from backseat_shared.errors import BackseatError
from backseat_shared.prompt.context import Context, Step
from backseat_shared.protocol.api import Gpu, ModelChoice, ModelState, Preset
from backseat_shared.protocol.observation import Box, Element, Observation
from backseat_shared.providers import PROVIDERS
from backseat_shared.settings import DEFAULT_MODEL, Settings, choose, read_choices, with_choices
from backseat_shared.tables import Actor

TRIAL_SECONDS = 90
WANTED = "Archive"

Made = TypeVar("Made")
_PRESETS = [
    Preset(name=each.name, title=each.title, address=each.address, needs_key=each.is_hosted, advice=each.advice)
    for each in PROVIDERS.values()
]


def trial_page() -> Context:
    """Makes a page of three buttons, with a screenshot that shows them."""
    size, picture, image = Box(x=0, y=0, width=640, height=400), io.BytesIO(), Image.new("RGB", (640, 400), "white")
    buttons = [
        Element(name=name, role="button", box=Box(x=20 + 200 * place, y=20, width=160, height=60))
        for place, name in enumerate(["Reply", WANTED, "Print"])
    ]
    pen = ImageDraw.Draw(image)
    for name, box in ((button.name, button.box) for button in buttons):
        pen.rounded_rectangle((box.x, box.y, box.x + box.width, box.y + box.height), 8, "#e8eaf0", "#555555", 2)
        pen.text((box.x + box.width / 2, box.y + box.height / 2), name, "black", anchor="mm", font_size=24)
    image.save(picture, "JPEG", quality=90)
    page = Observation(url="http://localhost/", title="Message", viewport=size, elements=buttons)
    return Context(f'Click on the "{WANTED}" button.', [], page, picture.getvalue())


async def try_out(policy: Policy, seconds: float = TRIAL_SECONDS) -> None:
    """Tests the policy on a made-up page, so that nothing of the user's is sent before it has worked once."""
    context = trial_page()
    try:
        async with asyncio.timeout(seconds):
            respond = await policy.begin()
            reply = await respond(context)
            if not reply.calls:  # as in a task, it is told what was wrong, and its tools may have to be described
                step = Step([], [f"failed: {reply.malformed}"] * bool(reply.malformed), None, context.observation)
                reply = await respond(replace(context, history=[replace(step, rationale=reply.rationale)]))
    except TimeoutError as error:
        advice = " If the model is just slow, raise BACKSEAT_ENDPOINT_TIMEOUT."
        raise BackseatError(f"{policy.name} gave no answer in {seconds:g} seconds.{advice}") from error
    clicks = [call for call in reply.calls[:1] if call.name == "click"]
    if WANTED not in [
        each.name for call in clicks for each in aimed_at(call.target, call.point_2d, context.observation)
    ]:
        fault = reply.malformed or "it did not click the button that the task named"
        if any(call.target is None for call in clicks):
            fault += ". It aimed at a point, so BACKSEAT_ENDPOINT_COORDINATES may need to be set to grid or pixels"
        raise BackseatError(f"{policy.name} failed a one-step task: {fault}.")


async def in_background(make: Callable[[], Made]) -> Made:
    """Runs `make` in a daemon thread, so that Ctrl-C need not wait for a download."""
    made: Future[Made] = Future()

    def work() -> None:
        if made.set_running_or_notify_cancel():
            try:
                made.set_result(make())
            except Exception as error:  # noqa: BLE001 - raised again by whoever waits
                made.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return await asyncio.wrap_future(made)


class SwitchablePolicy:
    actor = Actor.POLICY

    def __init__(self, settings: Settings, make: Callable[[Settings], Policy], asks_first: bool = False) -> None:
        """Starts loading the model. `settings` are without the user's choices.

        With `asks_first`, it downloads nothing until the user has chosen, or has started a task that needs a model.
        """
        self._given, self._make = settings, make
        self._settings = with_choices(settings)
        self.name = self._settings.model
        self._policy: Policy | None = None
        self._problem, self._is_trying = "", False
        self.is_fixed = bool({"model", "endpoint"} & settings.model_fields_set)
        self.gpu: Gpu | None = None
        self._wanted: Settings | None = None
        """Those of the model that is loading, or else in use."""
        self._is_first_run = (
            asks_first and not self.is_fixed and not {"model", "device"} & {*read_choices(settings.home)}
        )
        self.is_decided = asyncio.Event()
        """Set once it is known which model is wanted."""
        if self._is_first_run and not (has_torch() and is_downloaded(DEFAULT_MODEL)):
            self.loading = asyncio.create_task(asyncio.sleep(0))
        else:
            self._load_the_usual()

    def _load_the_usual(self) -> None:
        self.is_decided.set()
        self.loading = asyncio.create_task(self._load(self._settings, None))

    @property
    def remote(self) -> bool:
        return self._settings.endpoint is not None

    @property
    def is_small(self) -> bool:
        return not self.remote

    @property
    def state(self) -> ModelState:
        endpoint = self._settings.endpoint
        busy: Literal["trying", "loading"] = "trying" if self._is_trying else "loading"
        return ModelState(
            state="ready" if self.loading.done() else busy,
            name=self.name,
            endpoint=endpoint and read_credentials(endpoint).host,
            problem=self._problem,
            usable=self._policy is not None,
            fixed=self.is_fixed,
            local_download_gb=0 if is_downloaded(DEFAULT_MODEL) else DOWNLOAD_GB,
            local_memory_gb=MEMORY_GB,
            presets=_PRESETS,
            address=endpoint and read_credentials(endpoint).url,
            key=place_of_key(self._settings),
            first_run=self._is_first_run,
            has_torch=has_torch(),
            gpu=self.gpu,
            on_gpu=self._settings.device in ("cuda", "mps"),
        )

    def for_one_task(self) -> Policy:
        """Returns the policy for a new task, which keeps that model and with it the rules for what may be sent."""
        return self._policy or self

    async def begin(self) -> Respond:
        chosen = self._settings
        if not self.is_decided.is_set() and self.loading.done():
            self._load_the_usual()
        await asyncio.wait([self.loading])
        if self._policy is None or self._settings is not chosen:
            raise BackseatError(self._problem or "The model has changed. Start the task again.")
        return await self._policy.begin()

    def choose(self, choice: ModelChoice) -> None:
        """Switches to another model. The one in use stays until the new one has passed its trial."""
        if self.is_fixed:
            raise BackseatError("The model was set by a flag or a variable. Start Backseat without it to choose here.")
        if self._is_trying:
            raise BackseatError("Another model is being tried. Wait for that.")
        choice = ModelChoice(**{name: text.strip() or None for name, text in choice if text})
        if bool(choice.endpoint) != bool(choice.model):
            raise BackseatError("An endpoint needs both its address and the name of a model there.")
        settings = with_choices(self._given, choice.model_dump(exclude={"key"}))
        if settings.endpoint and read_credentials(settings.endpoint).is_in_address:
            raise BackseatError("The address is stored, so it may hold no key or password. Give it as the key instead.")
        self._problem = ""
        if self._wanted and settings.model_dump() == self._wanted.model_dump() and not settings.endpoint:
            self._store(choice)  # it runs or loads already, and two may not fit
            self._is_first_run = False
            return
        self.loading.cancel()
        self._is_first_run = self._is_first_run and bool(settings.endpoint)  # a download should not hold the user up
        self.loading = asyncio.create_task(self._load(settings, choice))

    def _store(self, choice: ModelChoice) -> None:
        """The device is always named, which tells a choice of the default model from no choice."""
        choose(self._given, **choice.model_dump(exclude={"key"}) | {"device": choice.device or "cpu"})

    async def forget_key(self) -> None:
        """Removes the endpoint's key from the keyring, and goes on without it."""
        await in_background(lambda: remove_key(self._settings))
        if self.loading.done():
            self._load_the_usual()

    async def _load(self, settings: Settings, choice: ModelChoice | None) -> None:
        self._wanted = settings
        try:
            key = choice.key if choice and choice.endpoint else None
            with trying_key(settings, key):
                policy = await in_background(lambda: self._make(settings))
                if choice:
                    self._is_trying = True
                    await try_out(getattr(policy, "endpoint", policy), max(TRIAL_SECONDS, settings.endpoint_timeout))
                    self._store(choice)
            if key:
                await in_background(lambda: save_key(settings))
            self._policy, self._settings, self.name = policy, settings, settings.model
            self._is_first_run = self._is_first_run and choice is None
            self.is_decided.set()
        except BackseatError as error:
            self._problem, self._wanted = str(error), self._settings if self._policy else None
        finally:
            self._is_trying = False
