"""What is small at each turn and large in all, and Loops that never end."""

import tracemalloc

import numpy as np
import onnx
import pytest

import inspector
from inspector.cli import main
from inspector.evaluation.loop_limits import Patience
from tests.support.models import model

BUDGET = 20_000_000
BODY = "body = b (int64 k, bool c) => (bool d, float[N] o) { d = Identity(c) o = Neg(x) }"
PILING_UP = {
    "scan outputs": f'(float[N] x) => (y) <int64 n = {{2000}}> {{ y = Loop(n, "")<{BODY}> }}',
    "of a Scan": """(float[N] x) => (y) <int64[1] n = {2000}> { s = ConstantOfShape(n)
        y = Scan(s)<num_scan_inputs = 1, body = b (float e) => (float[N] o) { o = Identity(x) }> }""",
    "a sequence": """(float[N] x) => (y) <int64 n = {2000}> { e = SequenceEmpty() y = Loop(n, "", e)<
        body = b (int64 k, bool c, s) => (bool d, t) { d = Identity(c) o = Neg(x) t = SequenceInsert(s, o) }> }""",
    "outputs": f"(float[N] x) => ({', '.join(f'y{i}' for i in range(2000))}) "
    f"{{ {' '.join(f'y{i} = Neg(x)' for i in range(2000))} }}",
}


@pytest.fixture
def peak_of(monkeypatch):
    monkeypatch.setenv("INSPECTOR_MAX_BYTES", str(BUDGET))
    monkeypatch.setattr("inspector.evaluation.budget._held", {})

    def traced(work):
        tracemalloc.start()
        try:
            work()
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    return traced


def refused(*arguments, **keywords):
    with pytest.raises(inspector.InspectorError, match=r"20,000,000\. To raise it, .* INSPECTOR_MAX_BYTES"):
        inspector.run(*arguments, **keywords)


@pytest.mark.parametrize("what", PILING_UP)
def test_200_mb_of_small_results_are_refused_near_the_budget(peak_of, what):
    graph = inspector.load(model(PILING_UP[what].replace("[N]", "[25000]")))
    assert peak_of(lambda: refused(graph)) < 1.5 * BUDGET


@pytest.mark.parametrize("name", ["x.npy", "x.pb", "x.json"])
def test_a_large_inputs_file_is_refused_unread(peak_of, tmp_path, name):
    with (tmp_path / name).open("wb") as file:
        if name == "x.npy":
            np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (10**8,)})
        file.truncate(file.tell() + 4 * 10**8)
    graph = inspector.load(model("(float[n] x) => (float[n] y) { y = Neg(x) }"))
    assert peak_of(lambda: refused(graph, tmp_path / name)) < BUDGET / 10


@pytest.mark.parametrize(("size", "status"), [(160_000, 1), (170_000, 3), (2_400_000, 3)])
def test_a_dimension_is_admitted_only_if_the_check_fits(peak_of, no_adapter, size, status):
    trace = inspector.trace(model("(float[n] x) => (bool[n] y) { a = Cast<to=6>(x) y = Cast<to=9>(a) }"), "cast@1.25")
    reports = []
    assert peak_of(lambda: reports.append(trace.check(dims={"n": size}))) < BUDGET
    assert (reports[0].exit_status, "INSPECTOR_MAX_BYTES" in str(reports[0])) == (status, status == 3)


def endless(condition, count='""'):
    return model(f"""(float[n] x) => (float[n] y) <bool t = {{1}}, int64 most = {{9223372036854775807}}> {{
        looped = Loop({count}, t, x)<body = b (int64 i, bool c, float[n] s) => (bool d, float[n] u) {{
            {condition} [InsertedPrecisionFreeCast_a] h = Cast<to=10>(s) f = Cast<to=1>(h) u = Neg(f) }}>
        [InsertedPrecisionFreeCast_b] g = Cast<to=10>(looped) e = Cast<to=1>(g) y = Abs(e) }}""")


@pytest.fixture
def trips(monkeypatch):
    begun, must_last_to = [], Patience.must_last_to
    monkeypatch.setattr(Patience, "must_last_to", lambda self, trip: (must_last_to(self, trip), begun.append(trip)))
    return begun


@pytest.mark.parametrize("words", [["check", "--passes", "cast@1.25"], ["compare", "--no-ort"], ["place"]])
def test_a_loop_that_never_ends_is_run_to_the_limit_once(gpu, trips, monkeypatch, tmp_path, capsys, words):
    monkeypatch.setenv("INSPECTOR_MAX_LOOP_TRIPS", "3000")
    onnx.save(endless("d = GreaterOrEqual(i, i)"), tmp_path / "m.onnx")
    status = main([*words, str(tmp_path / "m.onnx")])
    assert trips.count(2999) == 1 and len(trips) < 6000
    assert words == ["place"] or (status == 3 and "INSPECTOR_MAX_LOOP_TRIPS" in capsys.readouterr().out)


@pytest.mark.parametrize("count", ['""', "most"])
@pytest.mark.parametrize("condition", ["d = Identity(c)", "d = Constant<value = bool {1}>()"])
def test_one_whose_condition_cannot_change_is_given_up_at_once(trips, count, condition):
    with pytest.raises(inspector.InspectorError, match="does not end after 100,000 trips"):
        inspector.run(endless(condition, count))
    assert len(trips) < 100


def test_no_session_is_left_to_a_model_that_is_past_a_limit(peak_of, monkeypatch):
    monkeypatch.setattr("inspector.backends.ort.runtimes.Ort.session", lambda *_: pytest.fail("A session ran."))
    piling_up = model(PILING_UP["scan outputs"].replace("[N]", "[25000]"))
    for proto, limit in [(endless("d = Identity(c)"), "LOOP_TRIPS"), (piling_up, "BYTES")]:
        result = inspector.diagnose(proto)
        assert (result.status, result.exit_status) == ("not-run", 3) and f"INSPECTOR_MAX_{limit}" in str(result)
    with pytest.raises(inspector.InspectorError, match="INSPECTOR_MAX_LOOP_TRIPS"):
        inspector.fix(endless("d = Identity(c)"), reference=endless("d = Identity(c)"), on="ort-cpu")


def test_a_later_call_has_the_whole_limit_again(monkeypatch):
    monkeypatch.setenv("INSPECTOR_MAX_LOOP_TRIPS", "500")
    graph = inspector.load(
        model("""(int64 n) => (y) <bool t = {1}> { y = Loop("", t)<
            body = b (int64 i, bool c) => (bool d, int64 o) { d = Less(i, n) o = Identity(i) }> }""")
    )
    with pytest.raises(inspector.InspectorError, match="does not end after 500 trips"):
        inspector.run(graph, {"n": 500})
    assert len(inspector.run(graph, {"n": 499})["y"]) == 500


def test_a_loop_has_its_seconds_too(monkeypatch):
    monkeypatch.setenv("INSPECTOR_MAX_SECONDS", "0")
    with pytest.raises(inspector.InspectorError, match=r"stopped after 1 trip\..*INSPECTOR_MAX_SECONDS"):
        inspector.run(endless("d = GreaterOrEqual(i, i)"))
