"""The operators of ai.onnx.ml. We have no kernels for them, so each says where onnx.reference may stand in.

tests/evaluation/test_onnx_reference.py holds each claim against ONNX Runtime. A claim covers all input values.
"""

import math
from typing import Final

import numpy as np

from inspector.graph.nodes import Node
from inspector.graph.tensors import Tensor
from inspector.graph.types import DOUBLE, FLOAT
from inspector.operators.operator import Operator, define

_ML: Final = "ai.onnx.ml"
_NEWEST_CHECKED = 5

# TreeEnsemble's codes.
_AVERAGE, _SUM = 0, 1
_NOT_EQUAL, _MEMBER = 5, 6


def _always(_node: Node, opset: int) -> bool:
    return opset <= _NEWEST_CHECKED


def _gives_raw_scores(node: Node, opset: int) -> bool:
    """It lacks or ignores some transforms, and chooses a label after the others, when scores may have become equal."""
    return _always(node, opset) and node.attrs.get("post_transform", "NONE") in ("NONE", 0)


def _has_plain_keys(node: Node, opset: int) -> bool:
    """It never finds a NaN, and reads `default_tensor` only beside `values_tensor`."""
    given = next((value for name, value in node.attrs.items() if name.startswith("keys_")), ())
    keys = given.array.tolist() if isinstance(given, Tensor) else given
    has_nan = any(isinstance(key, float) and math.isnan(key) for key in keys)
    reads_default = ("default_tensor" in node.attrs) == ("values_tensor" in node.attrs)
    return _always(node, opset) and len(set(keys)) == len(keys) > 0 and not has_nan and reads_default


def _has_string_categories(node: Node, opset: int) -> bool:
    """It does not cast a float to the integer that it is to look up."""
    categories = node.attrs.get("cats_strings", ())
    return _always(node, opset) and len(set(categories)) == len(categories) > 0


def _has_intercepts(node: Node, opset: int) -> bool:
    """Without them it gives NaN."""
    return _gives_raw_scores(node, opset) and "intercepts" in node.attrs


def _scores_every_class(node: Node, opset: int) -> bool:
    return _has_intercepts(node, opset) and len(node.attrs["intercepts"]) == _classes(node) > 1


def _votes_among_many(node: Node, opset: int) -> bool:
    has_vectors = sum(node.attrs.get("vectors_per_class", ())) > 0
    return _gives_raw_scores(node, opset) and has_vectors and _classes(node) > 2 and "prob_a" not in node.attrs


def _has_plain_trees(node: Node, opset: int) -> bool:
    """It ignores attributes that are tensors. Where a NaN goes at BRANCH_NEQ, it and ONNX Runtime disagree."""
    attrs = node.attrs
    routes_nan = "nodes_missing_value_tracks_true" in attrs and "BRANCH_NEQ" not in attrs.get("nodes_modes", ())
    return _gives_raw_scores(node, opset) and routes_nan and not any(name.endswith("_as_tensor") for name in attrs)


def _regresses_by_plain_trees(node: Node, opset: int) -> bool:
    return _has_plain_trees(node, opset) and _votes_in_full(node, "target", node.attrs.get("n_targets", 0))


def _classifies_by_plain_trees(node: Node, opset: int) -> bool:
    """Runtimes have conventions of their own for two classes."""
    return _has_plain_trees(node, opset) and _classes(node) > 2 and _votes_in_full(node, "class", _classes(node))


def _sums_plain_ensemble(node: Node, opset: int) -> bool:
    """It ends a set at the member 0, misreads a tree that is only a leaf, and starts MIN at the largest float."""
    attrs = node.attrs
    try:
        roots = [
            (attrs[f"nodes_{side}leafs"][root], attrs[f"nodes_{side}nodeids"][root])
            for root in attrs["tree_roots"]
            for side in ("true", "false")
        ]
    except IndexError:
        return False
    return (
        _gives_raw_scores(node, opset)
        and attrs.get("aggregate_function", _SUM) in (_AVERAGE, _SUM)
        and attrs["leaf_weights"].element in (FLOAT, DOUBLE)
        and not np.isin(attrs["nodes_modes"].array, [_NOT_EQUAL, _MEMBER]).any()
        and all(true != false for true, false in zip(roots[::2], roots[1::2]))
    )


def _classes(node: Node) -> int:
    return max((len(labels) for name, labels in node.attrs.items() if name.startswith("classlabels_")), default=0)


def _votes_in_full(node: Node, prefix: str, targets: int) -> bool:
    """Whether each leaf votes once for each target. It and ONNX Runtime disagree about a target without votes."""
    nodes = zip(*(node.attrs.get(f"nodes_{field}", ()) for field in ("treeids", "nodeids", "modes")))
    votes = zip(*(node.attrs.get(f"{prefix}_{field}", ()) for field in ("treeids", "nodeids", "ids")))
    leaves, voters = [(tree, number) for tree, number, mode in nodes if mode == "LEAF"], sorted(votes)
    if len(voters) != len(leaves) * targets:
        return False
    return voters == [(*leaf, target) for leaf in sorted(leaves) for target in range(targets)]


define(
    Operator("ArrayFeatureExtractor", _ML, reference_is_right=_always),
    Operator("Binarizer", _ML, reference_is_right=_always, jumps=True),
    Operator("FeatureVectorizer", _ML, reference_is_right=_always),
    Operator("Imputer", _ML, reference_is_right=_always, jumps=True),
    Operator("LabelEncoder", _ML, reference_is_right=_has_plain_keys, jumps=True),
    Operator("OneHotEncoder", _ML, reference_is_right=_has_string_categories, jumps=True),
    Operator("Scaler", _ML, reference_is_right=_always),
    Operator("Normalizer", _ML),  # its MAX is that of the absolute values, and it divides by 1e-30 at least
    Operator("LinearRegressor", _ML, reference_is_right=_has_intercepts),
    Operator("LinearClassifier", _ML, reference_is_right=_scores_every_class),
    Operator("SVMRegressor", _ML, reference_is_right=_gives_raw_scores),
    Operator("SVMClassifier", _ML, reference_is_right=_votes_among_many),
    Operator("TreeEnsembleRegressor", _ML, reference_is_right=_regresses_by_plain_trees, jumps=True),
    Operator("TreeEnsembleClassifier", _ML, reference_is_right=_classifies_by_plain_trees, jumps=True),
    Operator("TreeEnsemble", _ML, reference_is_right=_sums_plain_ensemble, jumps=True),
)
