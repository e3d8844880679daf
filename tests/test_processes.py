"""A helper process: its failures, and its use from several threads. No test here depends on how long anything takes."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from inspector import processes, wire
from inspector.drawing import layout
from inspector.errors import CannotRunError
from inspector.processes import Helper, ProcessDiedError, RequestFailedError

pytestmark = pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")

WORKER = """
import os, signal, sys

def wait_at(gate):
    with open(gate) as pipe:
        return pipe.read()

def answer(code):
    return eval(code)
"""
PID = "os.getpid()"


@pytest.fixture
def script(tmp_path):
    (path := tmp_path / "worker.py").write_text(WORKER)
    return path


@pytest.fixture
def threads():
    with ThreadPoolExecutor(8) as pool:
        yield pool


@pytest.fixture
def helper(script, threads):
    """It is closed before the threads are joined, so that a test which fails does not hang."""
    helper = Helper(script)
    yield helper
    helper.close()


@pytest.fixture
def gate(tmp_path):
    """Opening it returns once a worker waits at it. What is written to it is that worker's answer."""
    os.mkfifo(path := tmp_path / "gate")
    return path


def wait_at(gate):
    return f"wait_at({str(gate)!r})"


@pytest.fixture
def spawned(monkeypatch):
    started, spawn = [], Helper._spawn

    def recording(self):
        started.append(process := spawn(self))
        return process

    monkeypatch.setattr(Helper, "_spawn", recording)
    return started


def is_disposed_of(process):
    return process.returncode is not None and process.stdin.closed and process.stdout.closed


def test_an_error_or_a_print_in_the_worker_costs_only_that_request(helper):
    pid = helper.ask(PID)
    with pytest.raises(RequestFailedError, match="division by zero"):
        helper.ask("1 / 0")
    with pytest.raises(RequestFailedError, match="its result is a set"):
        helper.ask("{1}")
    with pytest.raises(wire.UnsendableError, match="set"):
        helper.ask({1})
    assert helper.ask("os.write(1, b'noise')") == 5
    assert helper.ask(PID) == pid


@pytest.mark.parametrize(
    ("ending", "how"), [("sys.exit(3)", "exit status 3"), ("os.kill(os.getpid(), signal.SIGTERM)", "signal 15")]
)
def test_a_death_is_named_and_the_next_request_works(helper, spawned, ending, how):
    with pytest.raises(ProcessDiedError, match=f"^{how}$"):
        helper.ask(ending)
    assert helper.ask(PID) == spawned[1].pid and is_disposed_of(spawned[0])


def test_a_request_that_never_ends_meets_the_limit(helper, gate, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(CannotRunError, match=r"in time.*INSPECTOR_MAX_SECONDS"):
        patch.setenv("INSPECTOR_MAX_SECONDS", "0.01")
        helper.ask(wait_at(gate))
    assert helper.ask("1 + 1") == 2


def test_the_answer_to_an_interrupted_request_is_not_taken_for_the_next(helper, monkeypatch):
    def interrupt(stream):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(wire, "read", interrupt)
        helper.ask("'first'")
    assert helper.ask("'second'") == "second"


def test_a_worker_of_another_version_is_named_though_it_reads_no_further(helper, monkeypatch):
    ours = wire.VERSION
    monkeypatch.setattr(wire, "VERSION", ours + 1)
    with pytest.raises(CannotRunError, match=f"in version {ours} of the protocol, and not in version {ours + 1}"):
        helper.ask(b"more than a pipe holds" * 100_000)


def test_a_python_that_prints_as_it_starts_gives_a_garbled_reply(script, tmp_path, spawned):
    (tmp_path / "sitecustomize.py").write_text("print('Welcome to this machine', flush=True)")
    with pytest.raises(CannotRunError, match="reply is garbled, as it starts with b'Welcome to'"):
        Helper(script, lambda: {"PYTHONPATH": str(tmp_path)}).ask(PID)
    assert is_disposed_of(spawned[0])


@pytest.mark.parametrize("reply", [None, {}, {"answer": 1}])
def test_a_message_that_is_no_reply_is_garbled(helper, monkeypatch, reply):
    monkeypatch.setattr(wire, "read", lambda stream: reply)
    with pytest.raises(CannotRunError, match="garbled"):
        helper.ask(PID)


def test_the_package_cannot_shadow_a_workers_imports(helper):
    assert os.path.dirname(processes.__file__) not in helper.ask("sys.path")


def test_the_layout_worker_imports_neither_numpy_nor_the_package(tmp_path):
    for name in ("numpy", "inspector"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit(9)")
    helper = Helper(Path(layout.__file__).with_name("layout_process.py"), lambda: {"PYTHONPATH": str(tmp_path)})
    assert b'"pos"' in helper.ask("digraph { a -> b }")
    helper.close()


def test_what_graphviz_rejects_is_an_error_of_ours():
    with pytest.raises(CannotRunError, match="Graphviz could not lay the picture out"):
        layout._placed("digraph { -> }")


def test_threads_share_one_process_and_each_gets_its_own_answer(helper, threads, spawned):
    together = threading.Barrier(8)

    def work(thread):
        together.wait()
        helper.start()
        return {helper.ask(f"str({thread}) * 100_000") for _ in range(5)}

    assert list(threads.map(work, range(8))) == [{str(thread) * 100_000} for thread in range(8)]
    assert len(spawned) == 1


def test_start_does_not_wait_for_a_request(helper, threads, gate, spawned):
    asked = threads.submit(helper.ask, wait_at(gate))
    with gate.open("w") as pipe:
        helper.start()
        pipe.write("opened")
    assert (asked.result(), len(spawned)) == ("opened", 1)


def test_stop_ends_the_request_in_hand_which_is_no_crash(helper, threads, gate, spawned):
    asked = threads.submit(helper.ask, wait_at(gate))
    with gate.open("w"):
        helper.stop()
        helper.start()
        with pytest.raises(CannotRunError, match="stopped before it answered"):
            asked.result()
    assert helper.ask(PID) == spawned[1].pid and is_disposed_of(spawned[0])


def test_stop_during_a_start_ends_that_process(helper, threads, spawned, monkeypatch):
    spawn, stopping = Helper._spawn, []

    def spawn_and_be_stopped(self):
        assert self._lock.locked()
        stopping.append(threads.submit(self.stop))
        return spawn(self)

    monkeypatch.setattr(Helper, "_spawn", spawn_and_be_stopped)
    helper.start()
    stopping[0].result()
    assert is_disposed_of(spawned[0])


def test_closing_refuses_the_threads_that_wait_for_their_turn(helper, threads, gate, spawned):
    asked = [threads.submit(helper.ask, wait_at(gate)) for _ in range(4)]
    with gate.open("w"):
        helper.close()
        assert [type(each.exception()) for each in asked] == [CannotRunError] * 4
    helper.start()
    assert [is_disposed_of(process) for process in spawned] == [True]


def test_stops_among_requests_mix_up_no_answer_and_leak_no_process(helper, threads, spawned):
    def work(number):
        if number % 8 == 7:
            helper.stop()
            helper.start()
        try:
            return helper.ask(str(number)) == number
        except CannotRunError as error:
            return "stopped" in str(error)

    assert all(threads.map(work, range(64)))
    helper.close()
    assert len(spawned) > 1 and all(map(is_disposed_of, spawned))


@pytest.mark.slow
def test_exit_ends_a_request_and_does_not_wait_for_it(script, gate):
    program = f"""if True:
        import sys, threading
        from inspector.processes import Helper
        threading.Thread(target=Helper({str(script)!r}).ask, args=[{wait_at(gate)!r}], daemon=True).start()
        sys.stdin.read()"""
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE) as parent, gate.open("wb", 0) as pipe:
        parent.stdin.close()
        assert parent.wait() == 0
        with pytest.raises(BrokenPipeError):
            pipe.write(bytes(10_000_000))  # only a live worker could take it all. This write may end short.
            pipe.write(b"more")
