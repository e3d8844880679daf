"""A rule that is itself at fault says where, and never passes for "no finding"."""

import subprocess
import sys

import numpy as np
import onnx
import onnx_ir
import pytest

import inspector
from tests.support.models import TO_BOOL, model

CASTS = model(TO_BOOL)
MIXED = model("(float[2] x) => (float[2] y) { a = Relu(x) b = com.microsoft.Gelu(a) c = custom.neg(b) y = Neg(c) }")


def failure(proto, *passes):
    with pytest.raises(inspector.InspectorError) as caught:
        inspector.trace(proto, passes)
    return caught.value


def idle(graph, node):
    return None


@pytest.mark.parametrize("name", ["cast", "CAST", "Csat", "Cats", "Cas", "Castt", " Cast", "Cast\n", "ai.onnx.Cast"])
def test_a_misspelt_operator_is_an_error_with_the_right_name_and_the_rules_line(name):
    said = str(failure(CASTS, inspector.rule(name)(idle)))
    assert "There is no operator `" in said and "`; did you mean `Cast`?" in said
    assert "test_faulty_rules.py, line" in said and "inspector.rule(name)(idle)" in said


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("com.microsoft.Gelu", "did you mean `Gelu`? A rule names an operator without its domain"),
        ("com.microsoft::Attention", "did you mean `Attention`?"),
        ("Relu, Neg", "Give `Relu` and `Neg` as separate strings"),
        ("", "There is no operator"),
    ],
)
def test_a_name_with_a_domain_or_with_several_operators_is_an_error(name, said):
    assert said in str(failure(MIXED, inspector.rule(name)(idle)))


def test_a_list_of_operators_is_refused_with_the_right_form():
    with pytest.raises(inspector.InspectorError, match=r'rule\("Add", "Mul"\)'):
        inspector.rule(["Add", "Mul"])


@pytest.mark.parametrize(("name", "tried"), [("neg", 1), ("Gelu", 1), ("Conv", 0), ("Elu", 0), ("BiasGelu", 0)])
def test_a_real_operator_is_no_mistake_whether_the_model_has_it_or_not(name, tried):
    seen = []
    trace = inspector.trace(MIXED, inspector.rule(name)(lambda graph, node: seen.append(node.op)))
    assert seen == [name] * tried and "no operator" not in repr(trace)


def test_a_models_function_is_an_operator_even_if_nothing_calls_it():
    proto = model(TO_BOOL)
    proto.functions.append(
        onnx.parser.parse_function('<domain: "custom", opset_import: ["": 21]> cast (a) => (b) { b = Neg(a) }')
    )
    assert "no operator" not in repr(inspector.trace(proto, inspector.rule("cast")(idle)))


def test_an_operator_that_an_earlier_pass_removed_is_no_mistake():
    @inspector.rule("neg")
    def drop(graph, node):
        return inspector.Rewrite({node: None}, "Dropped.", redirect={node.outputs[0]: node.inputs[0]})

    assert len(inspector.trace(MIXED, [drop, drop])) == 1


@pytest.mark.parametrize("name", ["Frobnicate", "Relu6", "MyRelu", "conv"])
def test_what_may_be_another_models_operator_runs_and_is_remarked_on(name):
    trace = inspector.trace(MIXED, inspector.rule(name)(idle))
    assert f"idle: there is no operator `{name}` in this model" in repr(trace)


def in_numpy(graph, node):
    return np.linalg.inv(np.zeros((2, 2)))


def in_the_reader(graph, node):
    return graph.producer(["not a name"])


def in_the_inspector(graph, node):
    return inspector.cast_chain("float", "flaot", "bool")


def exhausted(graph, node):
    return next(iter(()))


def incomplete_rewrite(graph, node):
    return inspector.Rewrite({node: None})


def rewrite_by_name(graph, node):
    return inspector.Rewrite({node.name: None}, "By name.")


def through_a_helper(graph, node):
    return in_numpy(graph, node) or None


@pytest.mark.parametrize(
    ("function", "error", "code"),
    [
        (in_numpy, "LinAlgError", "return np.linalg.inv(np.zeros((2, 2)))"),
        (in_the_reader, "TypeError", 'return graph.producer(["not a name"])'),
        (in_the_inspector, "flaot", 'return inspector.cast_chain("float", "flaot", "bool")'),
        (exhausted, "raised StopIteration", "return next(iter(()))"),
        (incomplete_rewrite, "TypeError", "return inspector.Rewrite({node: None})"),
        (rewrite_by_name, "cannot be applied", 'return inspector.Rewrite({node.name: None}, "By name.")'),
        (through_a_helper, "in `in_numpy`", "return in_numpy(graph, node) or None"),
    ],
)
def test_the_error_quotes_the_line_of_the_rule(function, error, code):
    said = str(failure(CASTS, inspector.rule("Cast")(function)))
    assert error in said and f"`{code}`" in said
    assert f"test_faulty_rules.py, line {function.__code__.co_firstlineno + 1}" in said
    assert said.count(".py") == said.count("test_faulty_rules.py")


def test_the_error_of_an_ir_pass_quotes_its_line_and_not_onnx_irs():
    class Faulty(onnx_ir.passes.InPlacePass):
        def call(self, model):
            return {}["key"]

    assert 'in `call`: `return {}["key"]`' in str(failure(CASTS, onnx_ir.passes.Sequential(Faulty())))


IN_A_NOTEBOOK = """
import sys
from IPython.core.interactiveshell import InteractiveShell
from ipykernel.compiler import XCachingCompiler
shell = InteractiveShell.instance(compiler_class=XCachingCompiler, user_ns={"model": sys.argv[1]})
for cell in [
    "import inspector",
    "@inspector.rule('Cast')\\ndef mine(graph, node):\\n    return node.attrs['too']",
    "try: inspector.trace(model, mine)\\nexcept inspector.InspectorError as error: print(error)",
]:
    shell.run_cell(cell, store_history=True)
"""


def test_in_a_notebook_the_error_names_the_cell(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    said = subprocess.check_output([sys.executable, "-c", IN_A_NOTEBOOK, onnx.printer.to_text(CASTS)], text=True)
    assert "KeyError('too') at In[2], line 3, in `mine`: `return node.attrs['too']`." in said


@pytest.mark.parametrize(
    ("earlier", "conclusion", "status"),
    [("cast", "A pass failed, so the check is incomplete.", 3), ("cast@1.25", "1 finding before a pass failed.", 1)],
)
def test_the_report_on_the_steps_so_far_gives_no_all_clear(earlier, conclusion, status):
    error = failure(CASTS, earlier, inspector.rule("Cast")(exhausted))
    report = error.trace.check()
    assert (repr(report).splitlines()[-1], report.record.exit_status) == (conclusion, status)
    assert str(error) in repr(report) and "No finding" not in repr(report)


@pytest.mark.parametrize(
    ("kernel", "said"),
    [
        (inspector.kernel("RELU")(abs), "Did you mean 'Relu'?"),
        (inspector.kernel("Gelu")(abs), "Did you mean 'Gelu', with domain='com.microsoft'?"),
        (inspector.kernel("com.microsoft.Gelu")(abs), "Did you mean 'Gelu', with domain='com.microsoft'?"),
        (inspector.kernel("Relu", nodes=[])(abs), "would never run"),
        (inspector.kernel("Constant")(abs), "would never run"),
        (inspector.kernel("Relu")(lambda x: in_numpy(x, x)), "in `in_numpy`: `return np.linalg.inv("),
    ],
)
def test_a_kernel_that_would_not_run_or_that_raises_says_so(kernel, said):
    proto = model("(float[2] x) => (y) { c = Constant<value_float=1.0>() a = Relu(c) y = com.microsoft.Gelu(a) }")
    with pytest.raises(inspector.InspectorError) as caught:
        inspector.run(proto, kernels=kernel)
    assert said in str(caught.value)
