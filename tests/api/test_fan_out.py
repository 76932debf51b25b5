"""Which jobs a call becomes, seen through a runner that does them in place."""

import asyncio

import orjson
import pytest

from app.api import fan_out
from app.limits import Limits
from app.service.call import Call
from app.service.operation import JSON
from app.service.operations import BY_NAME
from tests.api.calls import fit_request

VALIDATION = {"validation": {"repeats": 2}}


def perform(request, free_workers):
    """The reply, and the number of jobs that it took."""
    body, jobs = orjson.dumps(request), []

    async def run(job, *others):
        jobs.append(job)
        return job(body, *others)

    call = Call("fit", JSON, JSON, Limits())
    return asyncio.run(fan_out.perform(call, BY_NAME["fit"].fan_out, free_workers, run)), len(jobs)


@pytest.mark.parametrize(("fields", "free_workers"), [({}, 3), (VALIDATION, 1), (VALIDATION, 0)])
def test_with_nothing_to_share_or_nobody_to_share_with_a_call_is_one_job(fields, free_workers):
    reply, jobs = perform(fit_request(200, 3, **fields), free_workers)
    assert (reply.error, jobs) == (None, 1)


def test_a_validation_is_shared_and_gives_the_same_bytes():
    request = fit_request(200, 3, **VALIDATION)
    shared, jobs = perform(request, 3)
    assert jobs == 1 + 3 + 1  # the one that reads the options, the shares, and the join
    assert shared.content == perform(request, 1)[0].content


def test_a_refusal_in_a_share_is_the_answer():
    reply, _ = perform(fit_request(200, 3, features=["absent"], **VALIDATION), 3)
    assert reply.error.code == "unknown_column"
