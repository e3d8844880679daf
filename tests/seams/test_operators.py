import ast
from pathlib import Path

import onnx
import pytest

import inspector
from inspector.graph.nodes import Node
from inspector.kernels.registry import NUMPY
from inspector.operators import operator
from inspector.operators.operator import Operator, define, operator_of
from tests.support.models import model

PACKAGE = Path(inspector.__file__).parent
# Kernels and the steering of control flow implement operators, and a replay keeps ONNX Runtime's own list.
MAY_LIST = ("operators/families/", "kernels/", "evaluation/control_flow.py", "passes/ort_cse.py")


def test_no_list_of_operator_names_stands_outside_the_records():
    names, lists = {schema.name for schema in onnx.defs.get_all_schemas()}, []
    for path in PACKAGE.rglob("*.py"):
        if not path.relative_to(PACKAGE).as_posix().startswith(MAY_LIST):
            for parent in ast.walk(ast.parse(path.read_text("utf-8"))):
                words = {each.value for each in ast.iter_child_nodes(parent) if isinstance(each, ast.Constant)}
                lists += [(path.name, words)] if len(words & names) > 1 else []
    assert lists == []


def test_every_record_is_of_a_real_operator():
    from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

    real = {
        (each.domain, each.name) for each in [*onnx.defs.get_all_schemas_with_history(), *get_all_operator_schema()]
    }
    assert operator.operator_named("", "Add") and operator._catalogue.keys() - real == set()


def test_a_kernel_needs_a_record_and_a_record_is_defined_once():
    with pytest.raises(LookupError, match="Define Nonsense"):
        NUMPY.add("Nonsense", since=1)
    with pytest.raises(ValueError, match="twice"):
        define(Operator("Add"))


def test_a_copy_of_an_operator_for_another_layout_has_its_facts_and_a_namesake_has_none():
    facts = {d: operator_of(Node("n", "Conv", (), (), domain=d)) for d in ("", "com.microsoft.nchwc", "custom")}
    assert facts[""].room and facts["com.microsoft.nchwc"].room is facts[""].room and facts["custom"].room is None


def test_a_generated_index_stays_in_range_through_a_reshape():
    weights = "<float[9] table = {0,1,2,3,4,5,6,7,8}, int64[1] flat = {-1}>"
    proto = model(f"(int64[20,20] ids) => (y) {weights} {{ i = Reshape(ids, flat) y = Gather(table, i) }}")
    assert set(inspector.run(proto)["y"].tolist()) == set(range(9))


def test_a_generated_size_is_valid():
    assert inspector.run(model("(float[2,2] x, int64[2] shape) => (y) { y = Reshape(x, shape) }"))["y"].shape == (2, 2)
