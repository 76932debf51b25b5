import asyncio
import os

import pytest

from app import budget, spool
from app.errors import TooLargeError, UnavailableError
from app.jobs import SMALL_BYTES
from app.logs import WorkerBugError, outline
from app.runner import inline
from app.runner.admission import Admission
from app.runner.runner import Runner
from app.runner.worker import Setup
from tests.runner import jobs

MIB = 2**20


def with_runner(scenario, memory=2**30):
    """`scenario` is given a function that runs a job in a worker."""

    async def main():
        setup = Setup(2, jobs.warm_up, jobs.set_threads)
        runner = Runner(setup, workers=2, memory=memory, max_pending=4)

        def run(job, *contents, is_urgent=False):
            return runner.run_in_worker(job, contents or [b""], is_urgent, budget.Cost(0, 0))

        await runner.start(jobs.warm_up)
        try:
            return await scenario(run)
        finally:
            runner.stop()

    return asyncio.run(main())


def test_admission_is_bounded_by_count_and_by_memory():
    admission = Admission(max_count=2, max_memory=100)
    with admission.place(), admission.place(), pytest.raises(UnavailableError), admission.place():
        pass
    with admission.reservation() as first, admission.reservation() as second:
        first(60)
        second(40)
        with pytest.raises(UnavailableError):
            second(41)
        with pytest.raises(TooLargeError):
            second(101)
    assert (admission.count, admission.memory) == (0, 0)


def test_only_small_jobs_finish_on_the_event_loop():
    inline.install_clock()
    assert inline.try_job(jobs.process_id, b"") == jobs.process_id(b"")
    assert inline.try_job(jobs.claim, b"%d" % 2**29).memory == 2**29
    assert isinstance(inline.try_job(jobs.spin_unless_lowest, b"99"), budget.Cost)


def test_workers_follow_claims_and_keep_bugs_quiet():
    async def scenario(run):
        assert (await run(jobs.process_id)).content != b"%d" % os.getpid()
        assert (await run(jobs.claim, b"%d" % (2**30 - 1))).content == b"granted"
        with pytest.raises(TooLargeError):
            await run(jobs.claim, b"%d" % (2**30 + 1))
        with pytest.raises(WorkerBugError) as bug:
            await run(jobs.fail, b"Borrower-4711")
        assert outline(bug.value)[-1] == "KeyError"
        assert "4711" not in str(outline(bug.value))

    with_runner(scenario)


def test_contents_of_any_size_reach_a_worker_and_come_back():
    small, large = os.urandom(SMALL_BYTES), os.urandom(3 * SMALL_BYTES)

    async def scenario(run):
        assert (await run(jobs.repeat, small)).content == small
        with spool.new_file() as file:
            spool.append(file, large)
            with (await run(jobs.repeat, small, file, small, file)).content as reply:
                assert spool.mapped(reply)[:] == 2 * (small + large)

    with_runner(scenario)


@pytest.mark.parametrize("is_urgent", [False, True])
def test_a_job_that_claims_nothing_is_still_held_to_the_memory(is_urgent):
    async def scenario(run):
        with pytest.raises(TooLargeError, match="64 MiB"):
            await run(jobs.take_mebibytes, b"100", is_urgent=is_urgent)
        with pytest.raises(TooLargeError, match="64 MiB"):
            await run(jobs.allocate, b"%d" % 2**50, is_urgent=is_urgent)
        with pytest.raises(TooLargeError, match="64 MiB"):
            await run(jobs.abort, is_urgent=is_urgent)
        assert (await run(jobs.take_mebibytes, b"1")).content.startswith(b"1 in")

    with_runner(scenario, memory=64 * MIB)


def test_a_lone_job_passes_its_share_of_the_memory_without_starting_again():
    async def scenario(run):
        worker = (await run(jobs.process_id)).content
        assert (await run(jobs.take_mebibytes, b"50")).content == b"50 in " + worker

    with_runner(scenario, memory=64 * MIB)


def test_two_jobs_that_fit_only_one_at_a_time_both_finish():
    async def scenario(run):
        replies = await asyncio.gather(*(run(jobs.take_mebibytes, b"50") for _ in range(2)))
        assert [reply.content.split()[0] for reply in replies] == [b"50", b"50"]

    with_runner(scenario, memory=64 * MIB)


def test_a_long_job_that_claims_nothing_is_moved_off_the_urgent_worker():
    async def scenario(run):
        lowest = b"%d" % min(19, os.nice(0) + 8)
        assert (await run(jobs.spin_unless_lowest, lowest, is_urgent=True)).content == b"ended"

    with_runner(scenario)
