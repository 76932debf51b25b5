"""What a user would build instead: firthmodels behind a plain FastAPI route.

It runs in the peer's environment. As a script, it times the library alone on saved tables.
"""

import json
import sys
import warnings

import numpy as np
from fastapi import FastAPI
from firthmodels import FirthLogisticRegression, detect_separation
from pydantic import BaseModel

from benchmarks.stopwatch import measure

warnings.simplefilter("ignore")
app = FastAPI()


class Request(BaseModel):
    data: dict[str, list[float] | list[str]]
    outcome: dict[str, str]
    features: list[str]
    inference: str = "profile"


class Reply(BaseModel):
    """Coefficients are in firthmodels' order, with the intercept last."""

    estimates: list[float]
    lower: list[float | None]
    upper: list[float | None]
    p_values: list[float | None]
    probabilities: list[float]
    separated: bool


def fit_alone(x, y):
    return FirthLogisticRegression(backend="numba").fit(x, y)


def fit_with_limits(x, y, inference="profile"):
    model = fit_alone(x, y)
    if inference == "wald":
        return model, model.pvalues_, model.conf_int()
    return model, model.lrt().lrt_pvalues_, model.conf_int(method="pl")


def design(request: Request) -> np.ndarray:
    columns = []
    for name in request.features:
        values = np.array(request.data[name])
        if values.dtype.kind == "U":
            levels, counts = np.unique(values, return_counts=True)
            values = values[:, None] == np.delete(levels, counts.argmax())
        columns.append(values)
    return np.column_stack(columns).astype(float)


@app.post("/v1/fit")
def fit(request: Request) -> Reply:
    x = design(request)
    y = np.array(request.data[request.outcome["column"]]) == request.outcome.get("event", 1)
    model, p_values, limits = fit_with_limits(x, y, request.inference)
    return Reply(
        estimates=[*model.coef_, model.intercept_],
        lower=limits[:, 0].tolist(),
        upper=limits[:, 1].tolist(),
        p_values=p_values.tolist(),
        probabilities=model.predict_proba(x)[:, 1].tolist(),
        separated=detect_separation(x, y).separation,
    )


def time_jobs(path: str, jobs: list[str]) -> dict[str, float | list[float]]:
    """Seconds for each job, and the estimates. A saved table may be a stack of segments."""
    table = np.load(path)
    stack = table.reshape(-1, *table.shape[-2:])
    problems = [(np.ascontiguousarray(part[:, 1:]), part[:, 0].copy()) for part in stack]
    work = {"fit": fit_alone, "profile": fit_with_limits, "separation": detect_separation}
    model = fit_alone(*problems[-1])
    found = {job: measure(lambda job=job: [work[job](*p) for p in problems])[0] for job in jobs}
    return {**found, "estimates": [model.intercept_, *model.coef_]}


def warm_up() -> None:
    """Have numba compile everything before anything is timed."""
    x = np.random.default_rng(0).normal(size=(50, 2))
    fit_with_limits(x, (x[:, 0] > x[::-1, 1]).astype(float))


warm_up()

if __name__ == "__main__":
    print(json.dumps([time_jobs(path, sys.argv[1].split(",")) for path in sys.argv[2:]]))
