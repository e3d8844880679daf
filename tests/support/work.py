"""A measure of work that does not depend on the machine or its load."""

import sys


def lines_run(job):
    lines = 0

    def count(*_):
        nonlocal lines
        lines += 1
        return count

    earlier = sys.gettrace()
    sys.settrace(count)
    try:
        job()
    finally:
        sys.settrace(earlier)
    return lines
