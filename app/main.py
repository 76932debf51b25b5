"""The `firth-service` command."""

import argparse
import math
import signal
import sys
from functools import partial

import uvicorn
from pydantic import ValidationError

from app import __version__, logs
from app.api.factory import create_app
from app.api.protocol import Protocol
from app.settings import Settings, variable

# Longer than the 60 seconds for which load balancers keep an idle connection, so they close first.
_KEEP_ALIVE_SECONDS = 75


def main() -> None:
    settings = _read_settings()
    logs.start()
    logs.write("info", "settings", settings.model_dump(mode="json", exclude={"api_keys"}))
    if settings.is_open_to_others:
        logs.write("warning", "FIRTH_ALLOW_ANONYMOUS is set: anyone may call, with no key", {})
    # uvicorn finishes the requests in flight and then raises the signal again: that is a clean end.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    uvicorn.run(
        create_app(settings),
        host=settings.host,
        port=settings.port,
        workers=1,
        loop="uvloop",
        http=partial(Protocol, idle_seconds=settings.idle_seconds),  # type: ignore[arg-type]
        ws="none",
        lifespan="on",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=math.ceil(settings.deadline_seconds + 2 * settings.idle_seconds),
    )


def _read_settings() -> Settings:
    parser = argparse.ArgumentParser(
        prog="firth-service",
        description="Serve Firth's bias-reduced logistic regression over HTTP.",
        epilog="Other settings are FIRTH_* environment variables; see docs/settings.md.",
        argument_default=argparse.SUPPRESS,
    )
    parser.add_argument("--host", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument("--port", type=int, help="the port to listen on (default: 8000)")
    parser.add_argument(
        "--workers", type=int, help="large requests to compute at once (default: one per core)"
    )
    parser.add_argument("--version", action="version", version=__version__)
    try:
        return Settings(**vars(parser.parse_args()))
    except ValidationError as error:
        # Only the first fault: the defaults that depend on it fail too. Never the value: a key.
        fault = error.errors()[0]
        where = [variable(str(field)) for field in fault["loc"][:1]]
        reason = fault["msg"].removeprefix("Value error, ")
        sys.exit(": ".join(["firth-service cannot start", *where, reason]) + ".")
