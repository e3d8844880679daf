"""Full disks, closed pipes and Ctrl-C."""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

from inspector.cli import main
from tests.support.models import TO_BOOL, model

FINDING, CLEAR = (["check", "m.onnx", "--passes", passes] for passes in ("cast@1.25", "cse"))


@pytest.fixture(autouse=True)
def in_a_folder_with_a_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(model(TO_BOOL), "m.onnx")


def command(words, **options):
    done = subprocess.run([sys.executable, "-m", "inspector", *words], stderr=subprocess.PIPE, text=True, **options)
    return done.returncode, done.stderr.splitlines()


@pytest.mark.parametrize(
    "flags", [["--html", "/proc/p.html"], ["--repro", "/proc/new/r"], ["--repro", "m.onnx/r"], ["--html", "p" * 300]]
)
@pytest.mark.parametrize("name", ["check", "compare", "diagnose"])
def test_a_destination_is_tried_before_the_model_is_read(capsys, name, flags):
    assert main([name, "missing.onnx", *flags]) == 2
    (said,) = capsys.readouterr().err.splitlines()
    assert said.startswith(f"inspector: Cannot write {flags[1]}")


@pytest.mark.parametrize("flags", [["--html", ""], ["--repro", ""], ["--html", "new/"], ["--html=a", "--repro=./a"]])
def test_so_is_a_name_that_cannot_be_meant(flags):
    assert (main([*FINDING, *flags]), os.listdir()) == (2, ["m.onnx"])


def test_no_temporary_folder_is_one_line():
    got, said = command(["diagnose", "m.onnx"], preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)))
    assert (got, len(said)) == (2, 1) and "TMPDIR" in said[0]


@pytest.mark.parametrize(("words", "status"), [(FINDING, 1), (CLEAR, 2)])
def test_a_disk_that_fills_up_loses_no_finding_and_leaves_no_part(words, status):
    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    got, said = command([*words, "--html", "p.html", "--repro", "r"], preexec_fn=fill, stdout=subprocess.PIPE)
    assert (got, os.listdir()) == (status, ["m.onnx"])
    assert len(said) == 1 + (status == 1) and all("Make room" in line for line in said)


def test_the_repro_is_written_though_the_page_is_not(monkeypatch, capsys):
    monkeypatch.setattr("inspector.commands.stepping.report_page", lambda _: Path("/dev/full").write_text("page"))
    assert main([*FINDING, "--html", "p.html", "--repro", "r"]) == 1
    assert Path("r/repro.py").is_file() and "no page" in capsys.readouterr().err


@pytest.mark.parametrize(("words", "status"), [(FINDING, 1), (["steps", "m.onnx"], 2)])
def test_output_to_a_full_disk(words, status):
    with open("/dev/full", "w") as full:
        said = "inspector: The output is cut short: No space left on device. Send it elsewhere."
        assert command(words, stdout=full) == (status, [said])


@pytest.mark.parametrize(
    ("words", "status"), [([*FINDING, "--html", "p.html"], 1), (["steps", "m.onnx"], 141), (["scan", "."], 141)]
)
def test_output_to_a_closed_pipe(words, status):
    reading, writing = os.pipe()
    os.close(reading)
    got, said = command(words, stdout=writing, env=os.environ | {"PYTHONUNBUFFERED": "1"})
    os.close(writing)
    assert (got, len(said), Path("p.html").exists()) == (status, 1, "--html" in words)


def test_a_name_that_starts_with_a_tilde(capsys):
    os.rename("m.onnx", "~m.onnx")
    Path("~x.json").write_text("[0.5, 1, 2, 3]")
    assert main(["check", "~m.onnx", "--passes", "cast@1.25", "--inputs", "~x.json", "--html", "~p.html"]) == 1
    assert Path("~p.html").is_file() and main(["scan", "~m.onnx"]) == 0
    capsys.readouterr()
    assert main(["diagnose", "~m.onnx", "--python", "~nobody-here/python"]) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1


@pytest.mark.parametrize("module", ["argparse", "numpy._core._multiarray_umath", "onnx.onnx_cpp2py_export", "wgpu"])
def test_ctrl_c_during_an_import(module):
    """The import hook does as some extension modules do: it turns the interrupt into an error of its own."""
    code = f"""
import signal, sys
class Pressing:
    def find_spec(self, name, *_):
        try:
            name == {module!r} and signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            raise ImportError("initialisation failed") from None
sys.meta_path.insert(0, Pressing())
from inspector.cli import main
sys.exit(main({FINDING!r}))"""
    done = subprocess.run(
        [sys.executable, "-c", code],
        capture_output=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    assert (done.returncode, done.stderr) == (130, b"inspector: Interrupted.\n")


def test_running_out_of_memory_is_one_line(monkeypatch, capsys):
    monkeypatch.setattr("inspector.commands.stepping.placed_model", lambda _: bytearray(1 << 60))
    assert main(FINDING) == 2
    (said,) = capsys.readouterr().err.splitlines()
    assert "ran out of memory" in said


def test_scan_passes_over_apple_doubles_and_follows_linked_folders_once(capsys):
    Path("models/inner").mkdir(parents=True)
    Path("elsewhere").mkdir()
    os.rename("m.onnx", "elsewhere/m.onnx")
    Path("models/._m.onnx").write_bytes(b"\0\5\26\7")
    for link, target in {"a": "../elsewhere", "b": "../elsewhere", "inner/up": ".."}.items():
        Path("models", link).symlink_to(target)
    assert main(["scan", "models", "--release", "1.25"]) == 1
    assert capsys.readouterr().err.splitlines() == ["[1/1] models/a/m.onnx"]
