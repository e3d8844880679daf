import numpy as np
import pytest

import inspector
from tests.support.models import TO_BOOL, model

WHOLE = model(TO_BOOL).SerializeToString()


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "does not exist"), (b"", "is empty"), (WHOLE[:40], "truncated"), (b"just some text", "not an ONNX model")],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, content, cause):
    path = tmp_path / "model.onnx"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(inspector.InspectorError, match=cause) as error:
        inspector.load(path)
    assert str(path) in str(error.value)


def test_a_file_cut_anywhere_before_its_opsets_is_refused():
    for length in range(WHOLE.index(b"com.microsoft") - 8):
        with pytest.raises(inspector.InspectorError):
            inspector.load(WHOLE[:length])


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ("[p] a = Add(x, y) [q] y = Neg(a)", "cycle through `p` and `q`"),
        ("[p] y = Neg(y)", "cycle through `p`"),
        ("y = Neg(ghost)", "`ghost`, a dangling name"),
        ("a = Neg(x)", "`y`, a dangling name"),
        ("y = Neg(x) y = Abs(x)", "`y` is defined twice"),
        ("y = If(x)<then_branch=t()=>(float p){p=Neg(y)}, else_branch=e()=>(float q){q=Neg(x)}>", "cycle"),
    ],
)
def test_a_malformed_graph_is_refused(nodes, cause):
    with pytest.raises(inspector.InspectorError, match=cause):
        inspector.load(model(f"(float x) => (float y) {{ {nodes} }}"))


def test_unknown_names_get_a_suggestion():
    with pytest.raises(inspector.InspectorError, match=r"Unknown pass 'csee'. Did you mean 'cse'"):
        inspector.trace(WHOLE, ["csee"])
    with pytest.raises(inspector.InspectorError, match="Unknown provider 'cuda'"):
        inspector.load(WHOLE, ["cuda"])
    with pytest.raises(inspector.InspectorError, match="Unknown provider 'gpu'"):
        inspector.run(WHOLE, on="gpu")


@pytest.mark.parametrize("use", [inspector.run, inspector.show, lambda m, i: inspector.trace(m).check(i)])
@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"X": np.zeros(4, "float32")}, "no input 'X'"),
        ({}, "No value is given for the input `x`"),
        ({"x": np.zeros(4, "complex64")}, "`x` has type complex64, but the model takes float"),
        ({"x": np.zeros(5, "float32")}, r"`x` has shape \[5\], but the model takes float\[4\]"),
        ({"x": np.zeros((4, 1), "float32")}, r"`x` has shape \[4, 1\]"),
        ("nowhere.npz", "nowhere.npz does not exist"),
    ],
)
def test_wrong_inputs_are_refused(use, inputs, cause):
    with pytest.raises(inspector.InspectorError, match=cause):
        use(WHOLE, inputs)
