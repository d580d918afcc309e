"""Every setting. Each can be given in the environment as `BACKSEAT_<NAME>`."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from platformdirs import user_data_path
from pydantic import Field, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from backseat_shared.errors import BackseatError, StoreError, summarise
from backseat_shared.files import read_if_there, write_atomically
from backseat_shared.providers import PROVIDERS, Provider, provider_at, provider_named
from backseat_shared.sites import site_of

CPU_MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
PAGES_MODEL, PAGES_BASE = "backseat-pages", "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
"""The pages model is no hub id. It is its base, which is downloaded, with the weights of `scripts/build-model`."""
DEFAULT_MODEL = PAGES_MODEL
CHOICES_FILE = "choices.json"
CHOOSABLE = ("model", "endpoint", "provider", "device", "quota_gb", "retention_days", "practise_when_idle")

Augment = Literal["auto", "rules", "generic", "off"]
"""Which training data is made by code: all of it, only what holds in any language, or none.

`auto` is `generic` for the pages model's updates, and `rules` for other models and for the warm start.
"""


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="BACKSEAT_", env_ignore_empty=True, frozen=True)

    home: Path = Field(default_factory=lambda: user_data_path("backseat", appauthor=False))
    port: int = Field(default=8437, ge=0, le=65535)
    model: str = Field(default=DEFAULT_MODEL, min_length=1)
    endpoint: str | None = Field(default=None, repr=False)  # it may hold a password
    provider: str | None = None
    form: Literal["auto", "tools", "openwebrl"] = "auto"
    system_prompt: Path | None = None
    device: Literal["auto", "cpu", "cuda", "mps"] = "cpu"
    precision: Literal["auto", "float32", "bfloat16", "int8", "nf4"] = "auto"
    chromium: Path | None = None
    max_turns: int = Field(default=30, ge=1)
    temperature: float = Field(default=0.0, ge=0, le=2)
    prompt_tokens: int = Field(default=512, ge=128)
    endpoint_prompt_tokens: int = Field(default=16384, ge=128)
    endpoint_timeout: float = Field(default=120.0, gt=0)
    endpoint_retries: int = Field(default=4, ge=0, le=100)
    endpoint_max_wait: float = Field(default=120.0, ge=0)
    endpoint_reply_tokens: int | None = Field(default=None, ge=1)
    endpoint_coordinates: Literal["auto", "grid", "pixels"] = "auto"
    # Each of these three is also turned off by a server's refusal.
    endpoint_images: bool = True
    endpoint_tools: bool = True
    endpoint_stream: bool = True
    judge_endpoint: str | None = Field(default=None, repr=False)
    judge_model: str | None = Field(default=None, min_length=1)
    vllm: str | None = Field(default=None, repr=False)
    judge: Literal["off", "local", "endpoint"] = "off"
    screenshots: int = Field(default=1, ge=1, le=8)
    local_first: bool | None = None
    least_confidence: float | None = Field(default=None, ge=0, le=1)
    lessons: bool = True
    routines: bool = True
    chat_tokens: int = Field(default=32768, ge=128)
    session_idle_seconds: float = Field(default=600.0, gt=0, le=10**7)
    trainer_niceness: int = Field(default=10, ge=0, le=19)
    trainer_idle_seconds: float = Field(default=600.0, gt=0, le=10**7)
    train_on_battery: bool = False
    quota_gb: float | None = Field(default=None, gt=0, le=10**6)
    retention_days: float | None = Field(default=None, gt=0, le=10**5)
    augment: Augment = "auto"
    weight_evaluative: float = Field(default=1.0, ge=0, le=100)
    weight_directive: float = Field(default=1.0, ge=0, le=100)
    weight_shown: float = Field(default=1.0, ge=0, le=100)
    weight_kl: float = Field(default=1.0, ge=0, le=100)
    practise_when_idle: bool = False

    @model_validator(mode="before")
    @classmethod
    def _expand_preset(cls, given: Any) -> Any:
        """Takes a preset's name in place of the endpoint's address."""
        endpoint = given.get("endpoint") if isinstance(given, dict) else None
        preset = provider_named(endpoint) if isinstance(endpoint, str) else None
        return given | {"endpoint": preset.address, "provider": preset.name} if preset else given

    @field_validator("provider")
    @classmethod
    def _known_provider(cls, name: str | None) -> str | None:
        if name is None:
            return None
        if (preset := provider_named(name)) is None:
            raise ValueError(f"must be one of {', '.join(PROVIDERS)}")
        return preset.name

    @field_validator("home", "system_prompt")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().absolute()

    @field_validator("endpoint", "judge_endpoint", "vllm")
    @classmethod
    def _web_address(cls, endpoint: str | None) -> str | None:
        if endpoint is not None and not endpoint.lower().startswith(("http://", "https://")):
            raise ValueError(f"must start with http:// or https://, or for --endpoint be one of {', '.join(PROVIDERS)}")
        if endpoint is not None and (site_of(endpoint) is None or re.search(r"[\s\\]", endpoint.strip())):
            raise ValueError("is not a valid address. In a password, write characters such as / and # as %2F and %23")
        return endpoint

    @property
    def local_model(self) -> str:
        """The model whose adapter is trained. With an endpoint, `model` names the remote one."""
        return DEFAULT_MODEL if self.endpoint else self.model

    @property
    def chat_model(self) -> str:
        """The local model for chats and for judging. The pages model can do neither, so SmolVLM-256M stands in."""
        return CPU_MODEL if self.local_model == PAGES_MODEL else self.local_model

    @property
    def preset(self) -> Provider:
        return PROVIDERS[self.provider] if self.provider else provider_at(self.endpoint or "")

    def is_openwebrl(self, model: str) -> bool:
        """Tells whether the model is to get the form of OpenWebRL's checkpoints."""
        return self.form == "openwebrl" or (self.form == "auto" and "openwebrl" in model.lower())


def load_settings(**overrides: Any) -> Settings:
    """Read the environment, then apply the overrides that are not None."""
    try:
        return Settings(**{name: value for name, value in overrides.items() if value is not None})
    except ValidationError as error:
        raise BackseatError(f"Bad setting: {summarise(error)}") from error


def read_choices(home: Path) -> dict[str, Any]:
    """Returns the settings that the user has chosen in the panel and the dashboard."""
    path = home / CHOICES_FILE
    try:
        found = json.loads((read_if_there(path) or b"").decode("utf-8-sig").strip() or "{}")
        return {name.lower(): value for name, value in found.items() if name.lower() in CHOOSABLE}
    except (ValueError, AttributeError, RecursionError) as error:
        raise StoreError(f"{path} is not a JSON object of settings. Mend it, or delete it.") from error


def with_choices(settings: Settings, choices: Mapping[str, Any] | None = None) -> Settings:
    """Applies the user's choices, which flags and variables outrank. The model and its endpoint go only together."""
    given = settings.model_dump(include=settings.model_fields_set)
    fixed = {*given, *(("model", "endpoint", "provider") if {"model", "endpoint"} & {*given} else ())}
    if choices is not None:
        return load_settings(**given, **{name: value for name, value in choices.items() if name not in fixed})
    stored = read_choices(settings.home)
    try:
        return with_choices(settings, stored)
    except BackseatError as error:
        raise StoreError(f"{error}, in {settings.home / CHOICES_FILE}. Mend it, or delete it.") from error


def choose(settings: Settings, **changes: object) -> None:
    """Validates and stores the user's choices of settings. None takes a choice back."""
    choices = {name: value for name, value in (read_choices(settings.home) | changes).items() if value is not None}
    load_settings(**choices)
    write_atomically(settings.home / CHOICES_FILE, json.dumps(choices, indent=2).encode())
