import csv
import json
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

import inspector
from inspector.cli import main
from tests.support.models import TO_BOOL, model

MIXED = """(float[1000] x, int64[2] n) => (float[1000] y, int64[2] m) {
    [size] a = Abs(x) [odd] b = Softsign(a) [back] y = Neg(b) [wide] m = Add(n, n) }"""


def test_place_ranks_causes_by_their_copies_and_bytes(tmp_path, capsys):
    onnx.save(model(MIXED), path := tmp_path / "m.onnx")
    assert main(["place", str(path), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert [(c["cause"], c["nodes"], c["copies"], c["bytes"]) for c in found["causes"]] == [
        ("operator", ["odd"], 2, 2 * 4 * 1000),
        ("type", ["wide"], 0, 0),
    ]
    assert "NCHW layout with optimisation off" in found["note"]
    assert main(["place", str(path), "--node", "odd"]) == 0
    assert "`a` is copied to the host (4.0 kB)" in capsys.readouterr().out


def test_scan_lists_witnesses_and_goes_on_past_a_bad_file(tmp_path, capsys):
    (tmp_path / "inner").mkdir()
    (tmp_path / "a_bad.onnx").write_bytes(b"no model")
    onnx.save(model(TO_BOOL), tmp_path / "inner" / "GATE.ONNX", format="protobuf")
    onnx.save(model(MIXED), tmp_path / "sound.onnx")
    assert main(["scan", str(tmp_path), "--release", "1.25"]) == 1
    said, progress = capsys.readouterr()
    assert "-0.1 gives False before" in said and "[3/3]" in progress
    assert said.endswith("3 files: 1 affected, 0 undecided, 1 unreadable, 1 with every rewrite proved.\n")
    assert main(["scan", str(tmp_path)]) == 2
    assert main(["scan", str(tmp_path / "inner")]) == 0


@pytest.mark.slow
def test_the_script_reproduces_the_kernel_tables(gpu, tmp_path):
    tables = Path(inspector.__file__).parent / "placement" / "tables"
    script = Path(__file__).parents[2] / "scripts" / "record_kernel_tables.py"
    subprocess.run([sys.executable, script, tmp_path], check=True, capture_output=True)
    for name in ("cpu_kernels.csv", "webgpu_kernels.csv"):
        assert rows_of(tmp_path / name) == rows_of(tables / name)


def rows_of(path):
    rows = list(csv.reader(path.read_text("utf-8").splitlines()))[1:]
    return sorted((*row[:-1], sorted((k, sorted(v)) for k, v in json.loads(row[-1]).items())) for row in rows)
