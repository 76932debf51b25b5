"""The settings, read from FIRTH_* environment variables. docs/settings.md describes each."""

import ipaddress
import os
import re
from dataclasses import fields
from typing import Annotated, Any, Self

from pydantic import (
    DirectoryPath,
    Field,
    PositiveFloat,
    PositiveInt,
    create_model,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from app import quota
from app.limits import Limits

_PREFIX = "FIRTH_"
# The rest is for the service itself and its idle workers.
_MEMORY_FOR_REQUESTS = 0.75
_PENDING_PER_WORKER = 16

_is_host = re.compile(r"\*|(\*\.)?[\w.-]+|\[[0-9a-f:.]+\]").fullmatch
_is_origin = re.compile(r"\*|[a-z][a-z0-9+.-]*://[^/*\s]+").fullmatch
_is_prefix = re.compile(r"(/[\w.~-]+)*", re.ASCII).fullmatch

Listed = Annotated[tuple[str, ...], NoDecode]
"""Given with commas between."""


class _Environment(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True, frozen=True)


_limit_fields: dict[str, Any] = {each.name: (PositiveInt, each.default) for each in fields(Limits)}
_LimitSettings = create_model("LimitSettings", __base__=_Environment, **_limit_fields)


class Settings(_LimitSettings):  # type: ignore[misc, valid-type]
    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    api_keys: Listed = Field((), repr=False)
    allow_anonymous: bool = False
    allowed_hosts: Listed = ()
    cors_origins: Listed = ()
    root_path: str = ""
    models_dir: DirectoryPath | None = None
    deadline_seconds: PositiveFloat = 300
    idle_seconds: PositiveFloat = 30
    cpus: PositiveInt = Field(default_factory=lambda: quota.cpus())
    workers: PositiveInt = Field(default_factory=lambda given: given["cpus"])
    max_pending: PositiveInt = Field(
        default_factory=lambda given: _PENDING_PER_WORKER * given["workers"]
    )
    memory_bytes: PositiveInt = Field(
        default_factory=lambda: int(_MEMORY_FOR_REQUESTS * quota.memory())
    )

    @field_validator("api_keys", "allowed_hosts", "cors_origins", mode="before")
    @classmethod
    def _split(cls, text: Any) -> Any:
        if not isinstance(text, str):
            return text
        if listed := [each.strip() for each in text.split(",") if each.strip()]:
            return listed
        raise ValueError("it is set but lists nothing")

    @field_validator("allowed_hosts")
    @classmethod
    def _check_hosts(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        hosts = tuple(host.lower() for host in given)
        if not all(map(_is_host, hosts)):
            raise ValueError("list names with no scheme or port, as in scores.example.com")
        return hosts

    @field_validator("cors_origins")
    @classmethod
    def _check_origins(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        origins = tuple(origin.lower().removesuffix("/") for origin in given)
        if not all(map(_is_origin, origins)):
            raise ValueError("list origins with a scheme and no path, as in https://example.com")
        return origins

    @field_validator("root_path")
    @classmethod
    def _check_root_path(cls, path: str) -> str:
        if not _is_prefix(prefix := path.removesuffix("/")):
            raise ValueError("give a path that starts with a slash, as in /firth")
        return prefix

    @model_validator(mode="after")
    def _is_guarded(self) -> Self:
        # Other empty variables count as unset. This one is more likely a secret that went missing.
        is_empty = not self.api_keys and os.environ.get(variable("api_keys")) == ""
        if is_empty and not self.allow_anonymous:
            raise ValueError(
                "FIRTH_API_KEYS is set but empty. Give it a key, or unset it to serve with no keys"
            )
        if self.is_open_to_others and not self.allow_anonymous:
            raise ValueError(
                f"{self.host!r} can be reached from other machines and no key is set. "
                "Set FIRTH_API_KEYS, or FIRTH_ALLOW_ANONYMOUS=true to let anyone call"
            )
        return self

    @property
    def is_open_to_others(self) -> bool:
        return not self.api_keys and not is_loopback(self.host)

    @property
    def limits(self) -> Limits:
        return Limits(**{name: getattr(self, name) for name in _limit_fields})


def variable(field: str) -> str:
    """The environment variable that sets a field."""
    return _PREFIX + field.upper()


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
