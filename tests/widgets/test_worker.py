import threading

from inspector.progress import checkpoint
from inspector.widgets.worker import BACKGROUND, PICTURE, VALUES, Scheduler, Worker
from tests.support.widgets import join_workers


def test_a_job_waits_for_a_more_urgent_one():
    scheduler, done, go_on = Scheduler(), [], threading.Event()
    Worker(PICTURE, done.append, scheduler).submit(lambda: (go_on.wait(), done.append("picture")))
    Worker(VALUES, done.append, scheduler).submit(lambda: done.append("values"))
    assert [scheduler.must_wait(urgency) for urgency in (PICTURE, VALUES, BACKGROUND)] == [False, True, True]
    go_on.set()
    join_workers()
    assert (done, scheduler.must_wait(VALUES)) == (["picture", "values"], False)


def test_a_newer_job_cancels_the_running_one_at_its_next_checkpoint():
    done, started, go_on = [], threading.Event(), threading.Event()
    worker = Worker(PICTURE, done.append, Scheduler())
    worker.submit(lambda: (started.set(), go_on.wait(), checkpoint(), done.append("stale")))
    started.wait()
    worker.submit(lambda: done.append("skipped"))
    worker.submit(lambda: done.append("newest"))
    go_on.set()
    join_workers()
    assert (done, worker.is_idle) == (["newest"], True)


def test_an_error_is_reported():
    errors = []
    Worker(PICTURE, errors.append, Scheduler()).submit(lambda: 1 / 0)
    join_workers()
    assert [type(error) for error in errors] == [ZeroDivisionError]
