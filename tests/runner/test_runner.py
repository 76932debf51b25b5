import asyncio
import os

import pytest

from app import budget
from app.errors import TooLargeError, UnavailableError
from app.jobs import Reply
from app.logs import WorkerBugError, outline
from app.runner.admission import Admission
from app.runner.runner import UNKNOWN_COST, Runner
from app.runner.spool import Spool
from tests.runner import jobs


def with_runner(scenario):
    async def main():
        runner = Runner(
            workers=2,
            cpus=2,
            memory=2**30,
            max_pending=4,
            warm_up=jobs.warm_up,
            set_threads=jobs.set_threads,
        )
        await runner.start()
        try:
            return await scenario(runner)
        finally:
            await runner.stop()

    return asyncio.run(main())


def test_admission_is_bounded_by_count_and_by_memory():
    admission = Admission(max_count=2, max_memory=100)
    with admission.place() as first, admission.place() as second:
        first(60)
        second(40)
        with pytest.raises(UnavailableError), admission.place():
            pass
        with pytest.raises(UnavailableError):
            second(41)
        with pytest.raises(TooLargeError):
            second(101)
    assert (admission.count, admission.memory) == (0, 0)


def test_only_small_jobs_finish_on_the_event_loop():
    def endless(_body):
        while True:
            pass

    async def scenario(runner):
        assert await runner.try_inline(jobs.process_id, b"", False) == jobs.process_id(b"")
        assert (await runner.try_inline(jobs.claim, b"%d" % 2**29, False)).memory == 2**29
        assert isinstance(await runner.try_inline(endless, b"", False), budget.Cost)

    with_runner(scenario)


def test_a_score_goes_ahead_of_waiting_fits():
    order = []

    def note(body):
        order.append(body)
        return Reply(body, {})

    async def scenario(runner):
        runner.admissions["large"].count = 2  # no worker to pass them on to
        fits = [asyncio.create_task(runner.try_inline(note, b"fit", False)) for _ in range(20)]
        await asyncio.sleep(0)
        await runner.try_inline(note, b"score", True)
        await asyncio.gather(*fits)

    with_runner(scenario)
    assert (order.index(b"score"), len(order)) == (1, 21)


def test_workers_follow_claims_and_keep_bugs_quiet(tmp_path):
    async def scenario(runner):
        def run(job, body=b""):
            return runner.run_in_worker(job, body, False, UNKNOWN_COST, tmp_path / "reply")

        assert (await run(jobs.process_id)).content != b"%d" % os.getpid()
        assert (await run(jobs.claim, b"%d" % (2**30 - 1))).content == b"granted"
        with pytest.raises(TooLargeError):
            await run(jobs.claim, b"%d" % (2**30 + 1))
        with pytest.raises(WorkerBugError) as bug:
            await run(jobs.fail, b"Borrower-4711")
        assert outline(bug.value)[-1] == "KeyError"
        assert "4711" not in str(outline(bug.value))

    with_runner(scenario)


def test_a_new_spool_sweeps_only_abandoned_ones(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    living = Spool()
    (tmp_path / "firth-spool-abandoned/0").mkdir(parents=True)

    Spool().close()

    assert list(tmp_path.iterdir()) == [living.folder]
    living.close()
