"""Puts the application together."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache

from fastapi import FastAPI, Response
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.routing import Route

from app import firth
from app.api import openapi, pages
from app.api.access import Keys
from app.api.endpoint import Endpoint
from app.api.gateway import Gateway
from app.api.metrics import Metrics
from app.errors import UnavailableError
from app.model.named import NamedModels
from app.runner.runner import Runner
from app.schemas.operations import Health, ModelsResponse
from app.service.operations import OPERATIONS
from app.service.warm_up import warm_up
from app.settings import Settings


def create_app(settings: Settings) -> FastAPI:
    runner = Runner(
        workers=settings.workers,
        cpus=settings.cpus,
        memory=settings.memory_bytes,
        max_pending=settings.max_pending,
        warm_up=warm_up,
        set_threads=firth.set_threads,
    )
    models = NamedModels(settings.models_dir, settings.limits)
    metrics = Metrics(runner)

    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        try:
            await runner.start()
            yield
        finally:
            await runner.stop()

    app = FastAPIOffline(
        title=openapi.TITLE,
        lifespan=lifespan,
        redoc_url=None,
        static_url="/docs/static",
        redirect_slashes=False,
        swagger_ui_parameters={"validatorUrl": None},  # which would be another host
        # It would export paths, queries and the messages of exceptions, which may quote a table.
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        exception_handlers={HTTPException: _leave_to_gateway},
    )
    app.openapi = cache(openapi.document)  # type: ignore[method-assign]
    routes = {
        each: Route(each.path, Endpoint(each, runner, models, settings), methods=["POST"])
        for each in OPERATIONS
    }
    hot_routes = [route for operation, route in routes.items() if operation.scoring]
    app.add_middleware(Gateway, Keys(settings.api_keys), metrics, hot_routes)

    @app.get("/healthz")
    async def check_health() -> Health:
        return {"status": "ok"}

    app.routes.extend(routes.values())

    @app.get("/v1/models")
    def list_models() -> ModelsResponse:
        return models.describe()

    @app.get("/readyz")
    async def check_ready() -> Health:
        # Being full is not a reason: a replica that refuses fits still scores.
        for name, folder in (("models", models.folder), ("temporary", runner.spool.folder)):
            if folder and not os.access(folder, os.R_OK | os.X_OK):
                raise UnavailableError("not_ready", f"The {name} folder cannot be read.")
        return {"status": "ok"}

    @app.get("/metrics")
    async def get_metrics() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    app.routes.extend(pages.ROUTES)
    return app


async def _leave_to_gateway(_request: object, error: Exception) -> Response:
    raise error
