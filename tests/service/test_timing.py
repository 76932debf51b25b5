from app import firth
from app.service import timing


def test_a_task_that_waits_for_others_is_charged_to_its_own_phase(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(timing, "perf_counter", lambda: clock[0])
    timer = timing.Timer()

    def fitting():
        yield from firth.shared(list, None, None)
        clock[0] += 1

    def task():
        yield from timer.during("fit", fitting())
        timer.enter("encode")
        clock[0] += 10

    firth.run_together([task(), task()])
    timer.enter("encode")
    assert (timer.seconds["fit"], timer.seconds["encode"]) == (2, 20)
