"""The `FACEWIRE_*` variables. Each field is read from the variable of its name, unless a value is given."""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import platformdirs
from pydantic import BeforeValidator, Field, ValidationError, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from facewire import settings
from facewire.common import checks

_PREFIX = "FACEWIRE_"
_DAY = 86_400


def _split(text: str) -> list[str]:
    words = shlex.shlex(text, posix=True)
    words.whitespace_split, words.commenters = True, ""
    words.escape = "" if sys.platform == "win32" else "\\"  # There, a backslash is part of a path.
    return list(words)


Words = Annotated[
    list[str],
    NoDecode,
    BeforeValidator(lambda value: _split(value) if isinstance(value, str) else value),
]
"""Separated by spaces, and quoted as in a shell."""


class _Variables(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, frozen=True)

    @classmethod
    def read(cls, **given: Any) -> Self:
        """A given value that is not None overrides its variable. No error quotes a value."""
        try:
            return cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            fault = error.errors()[0]
            name = str(fault["loc"][0])
            source = f"--{name.replace('_', '-')}" if given.get(name) is not None else _PREFIX + name.upper()
            raise checks.invalid(f"{source} is wrong. {fault['msg']}.") from None

    @model_validator(mode="before")
    @classmethod
    def _skip_empty(cls, values: dict[str, Any]) -> dict[str, Any]:
        """An empty variable counts as unset. An empty key does not: it must never open a server."""
        keys = ("api_key", "recognition_key")
        return {name: value for name, value in values.items() if value != "" or name in keys}


class Environment(_Variables):
    """For the engine, and for commands that call a server."""

    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("facewire"))
    """For what cannot be made again: the default gallery, and the user's own calibrations."""
    cache: Path = Field(default_factory=lambda: platformdirs.user_cache_path("facewire"))
    """For what can: downloaded models and quantized networks."""
    store: str | None = Field(None, repr=False)
    models: str | None = None
    weights: Path | None = None
    cores: int | None = Field(None, ge=1)
    triton: str | None = None
    triton_timeout: float = Field(10, gt=0, le=3600)
    triton_tls_ca: str | None = None
    triton_tls_cert: Path | None = None
    triton_tls_key: Path | None = None
    camera_ca: Path | None = None

    restorers: Words = []
    only_plugins: Words = []
    skip_plugins: Words = []
    plugin_settings: Words = Field([], repr=False)
    plugin_timeout: float = Field(settings.PLUGIN_TIMEOUT_SECONDS, gt=0, le=_DAY)

    server: str | None = None
    api_key: str | None = Field(None, repr=False)
    tls_ca: str = ""


class ServerEnvironment(_Variables):
    """For `facewire serve`. Times are in seconds."""

    listen: str = settings.DEFAULT_ADDRESS
    http: str | None = None
    http_hosts: Words = []
    api_key: str | None = Field(None, repr=False)
    recognition_key: str | None = Field(None, repr=False)
    tls_cert: Path | None = None
    tls_key: Path | None = None
    insecure: bool = False

    metrics: str | None = None
    log_format: Literal["json", "text"] | None = None
    log_level: Literal["debug", "info", "warning"] = "info"
    log_exception_text: bool = False

    max_calls: int = Field(settings.MAX_CALLS, ge=1)
    max_streams: int = Field(settings.MAX_STREAMS, ge=1)
    max_queued_mib: int = Field(settings.MAX_QUEUED_MIB, ge=1)
    max_message_mib: int | None = Field(None, ge=1, le=2047)
    request_timeout: float = Field(settings.REQUEST_TIMEOUT_SECONDS, gt=0, le=_DAY)
    drain_delay: float = Field(0, ge=0, le=_DAY)
    grace: float = Field(settings.GRACE_SECONDS, ge=0, le=_DAY)
    max_connection_age: float | None = Field(None, ge=0.1, le=_DAY)

    record: bool = False
    keep_days: float = settings.KEEP_DAYS
    collection: str | None = None
    cameras: Words = Field([], repr=False)
    camera_plugins: Words = []
    camera_false_match_rate: float = Field(settings.SEARCH_RATE, gt=0, lt=1)
    camera_min_confidence: float | None = Field(None, gt=0, le=1)
    camera_linger: float = Field(settings.LINGER_SECONDS, ge=0)
    webhook: str | None = Field(None, repr=False)
    webhook_secret: str | None = Field(None, repr=False)
    mqtt: str | None = Field(None, repr=False)
