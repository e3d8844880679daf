import tracemalloc
from functools import partial

import inspector
from tests.benchmarks.measuring import medians
from tests.support import growing

SIZES = {growing.trips: 1000, growing.samples: 50}


def checked(model, passes, inputs):
    report = inspector.trace(model, passes).check(inputs)
    assert report.exit_status == 0
    return report


def allocated(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def at_ten_times_the_size(_):
    for shape in growing.SHAPES:
        size, what = SIZES.get(shape, 200), shape.__name__.replace("_", " ")
        jobs = [partial(checked, *shape(each)) for each in (10 * size, size)]
        yield f"`check` with {10 * size:,} {what}, against {size:,}", *medians(*jobs, rounds=3), "s"
        yield f"memory for those {what}", *map(allocated, jobs), "MB"
