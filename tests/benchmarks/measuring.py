import gc
import os
import statistics
import subprocess
import sys
import time

_PEAK = """
def peak():
    return next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmHWM")) / 1000
"""


def medians(*jobs, rounds=7):
    """In seconds, after one warming round. The jobs take turns, so that a busy machine slows them alike."""
    times = [[] for _ in jobs]
    for _ in range(rounds + 1):
        for job, seconds in zip(jobs, times):
            gc.collect()
            start = time.perf_counter()
            result = job()
            seconds.append(time.perf_counter() - start)
            del result
    return [statistics.median(seconds[1:]) for seconds in times]


def cpu_seconds(command, status=0, **options):
    """Of a command and of all the processes that it waits for."""
    start = os.times()
    assert subprocess.run(command, stdout=subprocess.DEVNULL, **options).returncode == status
    return sum(os.times()[2:4]) - sum(start[2:4])


def python_with(packages, folder):
    """A peer gets an environment of its own."""
    python, uv = folder / "environment/bin/python", [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", python.parent.parent], check=True)
    subprocess.run([*uv, "pip", "install", "--compile-bytecode", "--python", python, *packages], check=True)
    return python


def peak_memory(setup, work):
    """The peak of a fresh process in MB, after the setup and after the work. Linux only."""
    code = f"{_PEAK}\n{setup}\nprint(peak())\n{work}\nprint(peak())"
    return map(float, subprocess.check_output([sys.executable, "-c", code], text=True).split())
