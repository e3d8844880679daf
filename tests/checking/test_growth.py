"""Ten times the size costs a check at most 13 times the work, counted in lines of Python."""

import pytest

import inspector
from tests.support import growing
from tests.support.models import model
from tests.support.work import lines_run


@pytest.mark.parametrize("shape", growing.SHAPES)
def test_the_work_of_a_check_grows_as_the_model_does(no_adapter, shape):
    def work(size):
        source, passes, inputs = shape(size)
        trace, reports = inspector.trace(source, passes), []
        lines = lines_run(lambda: reports.append(trace.check(inputs)))
        assert len(trace) and {verdict.status for verdict in reports[0]} <= {"same", "rounding"}
        return lines

    size = 5 if shape is growing.samples else 40
    work(size)  # fills the caches
    assert work(10 * size) <= 13 * work(size)


def test_so_does_that_of_a_diff_with_many_outputs():
    def work(size):
        source, passes, _ = growing.outputs(size)
        after = inspector.trace(source, passes).result
        return lines_run(lambda: inspector.diff(source, after))

    assert work(400) <= 13 * work(40)


@inspector.rule("Identity")
def drop_identity(_, node):
    return inspector.Rewrite({node: None}, "It changes nothing.", redirect={node.outputs[0]: node.inputs[0]})


@pytest.mark.parametrize("made", ["x{next} = Neg(x{i}) t{i} = Identity(x{i})", "t{i} = Neg(x0)"])
def test_and_that_of_a_rule_and_of_a_diff_before_a_wide_node(no_adapter, made):
    def work(size):
        body = " ".join(made.format(i=i, next=i + 1) for i in range(size))
        source = model(f"(float[1] x0) => (float[1] y) {{ {body} y = Sum({','.join(f't{i}' for i in range(size))}) }}")

        def job():
            report = inspector.diff(source, inspector.trace(source, [drop_identity, "cse"]).result).check([1])
            assert len(report) >= size - 1 and report.exit_status == 0

        return lines_run(job)

    assert work(400) <= 13 * work(40)


@pytest.mark.parametrize(("target", "status"), [("twin", "same"), ("other", "changed"), ("wide", "broken")])
def test_a_swap_in_a_wide_node_is_judged(target, status):
    graph = model(f"""(float[1] x) => (float[1] y) {{ [n] a = Neg(x) twin = Neg(x) other = Abs(x)
        wide = Cast<to=11>(twin) y = Sum({"x, " * 40} a, twin, other) }}""")

    @inspector.rule("Neg")
    def swap(_, node):
        return inspector.Rewrite({node: None}, "Swaps.", redirect={"a": target}) if node.name == "n" else None

    assert [verdict.status for verdict in inspector.trace(graph, swap).check([3])] == [status]
