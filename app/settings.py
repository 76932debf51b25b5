"""The settings, read from FIRTH_* environment variables. docs/settings.md describes each."""

import ipaddress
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


class _Environment(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True, frozen=True)


_limit_fields: dict[str, Any] = {each.name: (PositiveInt, each.default) for each in fields(Limits)}
_LimitSettings = create_model("LimitSettings", __base__=_Environment, **_limit_fields)


class Settings(_LimitSettings):  # type: ignore[misc, valid-type]
    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    api_keys: Annotated[tuple[str, ...], NoDecode] = Field((), repr=False)
    allow_anonymous: bool = False
    models_dir: DirectoryPath | None = None
    deadline_seconds: PositiveFloat = 300
    cpus: PositiveInt = Field(default_factory=lambda: quota.cpus())
    workers: PositiveInt = Field(default_factory=lambda given: given["cpus"])
    max_pending: PositiveInt = Field(
        default_factory=lambda given: _PENDING_PER_WORKER * given["workers"]
    )
    memory_bytes: PositiveInt = Field(
        default_factory=lambda: int(_MEMORY_FOR_REQUESTS * quota.memory())
    )

    @field_validator("api_keys", mode="before")
    @classmethod
    def _split(cls, keys: Any) -> Any:
        if not isinstance(keys, str):
            return keys
        if listed := [key.strip() for key in keys.split(",") if key.strip()]:
            return listed
        raise ValueError("it is set but lists no key")

    @model_validator(mode="after")
    def _is_guarded(self) -> Self:
        if self.is_open_to_others and not self.allow_anonymous:
            raise ValueError(
                f"{self.host!r} can be reached from other machines and no key is set. "
                "Set FIRTH_API_KEYS, or FIRTH_ALLOW_ANONYMOUS=true to let anyone call"
            )
        return self

    @property
    def is_open_to_others(self) -> bool:
        return not self.api_keys and not _is_loopback(self.host)

    @property
    def limits(self) -> Limits:
        return Limits(**{name: getattr(self, name) for name in _limit_fields})


def variable(field: str) -> str:
    """The environment variable that sets a field."""
    return _PREFIX + field.upper()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
