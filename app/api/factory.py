"""Puts the application together."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache

from fastapi import FastAPI, Response
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.routing import Route

from app import firth, spool
from app.api import openapi, pages
from app.api.access import Access
from app.api.endpoint import Endpoint
from app.api.gateway import Gateway
from app.api.metrics import Metrics
from app.errors import UnavailableError
from app.model.named import NamedModels
from app.runner.runner import Runner
from app.runner.worker import Setup
from app.schemas.operations import Health, ModelsResponse
from app.service.bodies.compression import GZIP_LEVEL, MIN_GZIP_BYTES
from app.service.operations import OPERATIONS
from app.service.warm_up import warm_up_json, warm_up_worker
from app.settings import Settings


def create_app(settings: Settings) -> FastAPI:
    runner = Runner(
        Setup(settings.cpus, warm_up_worker, firth.set_threads),
        workers=settings.workers,
        memory=settings.memory_bytes,
        max_pending=settings.max_pending,
    )
    models = NamedModels(settings.models_dir, settings.limits)
    metrics = Metrics(runner)

    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        await runner.start(warm_up_json)
        try:
            yield
        finally:
            runner.stop()

    app = FastAPIOffline(
        title=openapi.TITLE,
        lifespan=lifespan,
        root_path=settings.root_path,
        redoc_url=None,
        static_url="/docs/static",
        redirect_slashes=False,
        swagger_ui_parameters={"validatorUrl": None},  # which would be another host
        # It would export paths, queries and the messages of exceptions, which may quote a table.
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        exception_handlers={HTTPException: _leave_to_gateway},
    )
    app.openapi = cache(openapi.document)  # type: ignore[method-assign]
    routes = [
        Route(each.path, Endpoint(each, runner, models, settings), methods=["POST"])
        for each in sorted(OPERATIONS, key=lambda each: not each.scoring)  # Scores are found first.
    ]
    # The last that is added is outermost. Operations leave at the gateway and gzip their own.
    app.add_middleware(GZipMiddleware, minimum_size=MIN_GZIP_BYTES, compresslevel=GZIP_LEVEL)
    app.add_middleware(Gateway, Access(settings), metrics, routes)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
            expose_headers=["*"],
        )

    @app.get("/healthz")
    async def check_health() -> Health:
        return {"status": "ok"}

    app.routes.extend(routes)

    @app.get("/v1/models")
    def list_models() -> ModelsResponse:
        return models.describe()

    @app.get("/readyz")
    async def check_ready() -> Health:
        # Being full is not a reason: a replica that refuses fits still scores.
        if models.folder and not os.access(models.folder, os.R_OK | os.X_OK):
            raise UnavailableError("not_ready", "The models folder cannot be read.")
        try:
            with spool.new_file() as file:
                spool.append(file, b"ready")
        except (UnavailableError, OSError):
            raise UnavailableError("not_ready", "The temporary folder cannot be written.") from None
        return {"status": "ok"}

    @app.get("/metrics")
    async def get_metrics() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    app.routes.extend(pages.ROUTES)
    return app


async def _leave_to_gateway(_request: object, error: Exception) -> Response:
    raise error
