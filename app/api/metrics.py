"""Prometheus metrics. One process answers every request, so its counts cover all the workers."""

from functools import cache, partial
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from app.runner.runner import Runner

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)


class Metrics:
    def __init__(self, runner: Runner) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        own: dict[str, Any] = {"namespace": "firth", "registry": self.registry}
        requests = Counter("requests", "Requests answered.", ["route", "status", "code"], **own)
        seconds = Histogram(
            "request_duration_seconds", "Time to answer.", ["route"], buckets=_SECONDS, **own
        )
        by_model = Counter(
            "model_requests",
            "Requests to a named model.",
            ["model", "model_id", "route", "status"],
            **own,
        )
        # Finding a labelled series costs more than adding to it.
        self._requests, self._seconds = cache(requests.labels), cache(seconds.labels)
        self._by_model = cache(by_model.labels)

        pending = Gauge("pending_requests", "Waiting for or in a worker.", ["queue"], **own)
        queues = {"scoring": runner.urgent, "small": runner.small, "large": runner.large}
        for name, admission in queues.items():
            pending.labels(name).set_function(partial(getattr, admission, "count"))
        Gauge("running_jobs", "Jobs in workers now.", **own).set_function(
            lambda: runner.running_jobs
        )
        Gauge("admitted_memory_bytes", "Estimate for pending requests.", **own).set_function(
            lambda: runner.large.memory
        )

    def record(self, route: str, status: int, code: str, seconds: float) -> None:
        self._requests(route, status, code).inc()
        self._seconds(route).observe(seconds)

    def record_model(self, name: str, model_id: str, route: str, status: int) -> None:
        self._by_model(name, model_id, route, status).inc()
