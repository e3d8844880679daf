import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest


@pytest.mark.slow
def test_a_thousand_damaged_files_each_give_a_result_or_our_error(tmp_path):
    command = [sys.executable, "-m", "tests.robustness.fuzzing", tmp_path, "1000"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    lines = done.stdout.splitlines()
    assert (done.returncode, [line for line in lines if line.startswith("FAILED")]) == (0, []), lines[-1:]
    outcomes = Counter(line.split()[0] for line in lines)
    assert outcomes["result"] + outcomes["refused"] == 1000 and min(outcomes["result"], outcomes["refused"]) > 300
