"""Seeded nodes of ai.onnx.ml, on both sides of what we claim for onnx.reference. Each gives inputs and attributes."""

import numpy as np
from onnx import numpy_helper

NUMBERS = ["float32", "float32", "float64", "int32", "int64"]
MODES = ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"]
TRANSFORMS = ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"]
FEATURES = 3


def halves(d, count):
    """Sums of these are exact, so labels do not hang on rounding. They often equal a threshold or each other."""
    return (d.random.integers(-6, 7, count) / 2).tolist()


def rows(d, types=NUMBERS, odd=(np.nan, np.inf, -np.inf)):
    x = np.reshape(halves(d, 12 * FEATURES), (-1, FEATURES)).astype(d.pick(types))
    if x.dtype.kind == "f":
        x[: len(odd), d.number(0, FEATURES - 1)] = odd
    return d.pick([x] * 10 + [x[-1], x[:0]])


def sometimes(d, **attributes):
    return attributes if d.number(0, 3) == 0 else {}


def mostly(d, **attributes):
    return attributes if d.number(0, 5) else {}


def transform(d):
    return sometimes(d, post_transform=d.pick(TRANSFORMS))


def labels(d, count, integers="classlabels_ints"):
    drawn = d.random.permutation(9)[:count].tolist()
    return d.pick([{integers: drawn}, {"classlabels_strings": ["n" * each for each in drawn]}])


def kernel_of(d, vectors):
    kind, params = d.pick(["LINEAR", "POLY", "RBF", "SIGMOID"]), [d.pick([0.25, 0.5]), 0.5, d.pick([1.0, 2.0, 3.0])]
    return {"kernel_type": kind, "kernel_params": params, "support_vectors": halves(d, vectors * FEATURES)}


def array_feature_extractor(d):
    x = d.tensor(d.shape(1), d.pick(NUMBERS))
    indices = d.random.integers(0, x.shape[-1], d.pick([(), (4,), (1, 2), (2, 2)]))
    return [d.pick([x, x, x.astype(str).astype(object)]), indices], {}


def binarizer(d):
    return [rows(d, odd=[np.inf, -np.inf])], mostly(d, threshold=halves(d, 1)[0])


def feature_vectorizer(d):
    x = rows(d)
    return [x, x[..., 1:]], {"inputdimensions": d.pick([[3, 2], [3, 2], [2, 4]])}


def imputer(d):
    x, count = rows(d), d.pick([1, FEATURES])
    if x.dtype.kind == "f":
        return [x], {"imputed_value_floats": halves(d, count)} | mostly(d, replaced_value_float=d.pick([np.nan, 1.0]))
    return [x], {"imputed_value_int64s": d.numbers(count, 5, 9)} | mostly(d, replaced_value_int64=-1)


def label_encoder(d):
    def drawn(kind, count):
        numbers = d.random.permutation(9)[:count] - 4
        as_text = np.array(["é" * (n + 4) for n in numbers], object)
        return {"floats": np.float32(numbers / 2), "int64s": numbers, "strings": as_text}[kind]

    (source, target), opset = (d.pick(["floats", "int64s", "strings"]) for _ in range(2)), d.pick([2, 3, 4, 5])
    x, keys, values, default = drawn(source, 9), drawn(source, 4), drawn(target, 4), drawn(target, 1)
    if d.number(0, 3) == 0:
        x[0] = keys[0] = np.nan if source == "floats" else keys[1]
    attributes = {"opset": opset}
    for name, kind, array in [("keys", source, keys), ("values", target, values), ("default", target, default)]:
        if opset >= 4 and d.number(0, 1):
            attributes[f"{name}_tensor"] = numpy_helper.from_array(array)
        elif name != "default":
            attributes[f"{name}_{kind}"] = array.tolist()
        else:
            attributes |= mostly(d, **{f"default_{kind[:-1]}": array.item()})
    return [d.pick([x, x.reshape(3, 3), x[0, ...], x[:0]])], attributes


def one_hot_encoder(d):
    if d.number(0, 2) == 0:
        return [rows(d, odd=[])], {"cats_int64s": [2, -1, 0]}
    x = rows(d, ["int64"]).astype(str).astype(object)
    return [x], d.pick([{"cats_strings": ["2", "-1", "0"]}, {"cats_strings": list(map(str, range(-3, 4))), "zeros": 0}])


def scaler(d):
    count = d.pick([1, FEATURES])
    return [rows(d)], {"offset": halves(d, count), "scale": d.tensor(count).tolist()}


def linear_regressor(d):
    targets = d.number(1, 3)
    attributes = {"coefficients": halves(d, targets * FEATURES), "targets": targets}
    return [rows(d)], attributes | mostly(d, intercepts=halves(d, targets)) | transform(d)


def linear_classifier(d):
    scores = d.number(1, 4)
    attributes = {"coefficients": d.tensor(scores * FEATURES).tolist(), "intercepts": halves(d, scores)}
    return [rows(d)], attributes | labels(d, max(2, scores)) | transform(d) | sometimes(d, multi_class=1)


def svm_regressor(d):
    vectors = d.pick([0, 1, 4])
    attributes = {"n_supports": vectors, "coefficients": halves(d, vectors or FEATURES), "rho": [0.3]}
    return [rows(d, odd=[np.nan])], attributes | kernel_of(d, vectors or 1) | sometimes(d, one_class=1) | transform(d)


def svm_classifier(d):
    counts = d.numbers(d.number(2, 4), 1, 3)
    pairs, vectors = len(counts) * (len(counts) - 1) // 2, sum(counts)
    attributes = {"vectors_per_class": counts, "coefficients": halves(d, (len(counts) - 1) * vectors)}
    attributes |= {"rho": d.tensor(pairs).tolist()} | sometimes(d, prob_a=halves(d, pairs), prob_b=halves(d, pairs))
    return [rows(d, odd=[np.nan])], attributes | kernel_of(d, vectors) | labels(d, len(counts)) | transform(d)


def trees_of(d, prefix, targets, votes):
    """Two trees, each with the branches 0 to 2 and the leaves 3 to 6."""
    modes = MODES if d.number(0, 5) == 0 else MODES[:-1]
    nodes = {
        "treeids": [0] * 7 + [1] * 7,
        "nodeids": list(range(7)) * 2,
        "modes": [f"BRANCH_{d.pick(modes)}" if number % 7 < 3 else "LEAF" for number in range(14)],
        "featureids": d.numbers(14, 0, FEATURES - 1),
        "values": halves(d, 14),
        "truenodeids": [1, 3, 6, 0, 0, 0, 0] * 2,
        "falsenodeids": [2, 4, 5, 0, 0, 0, 0] * 2,
    } | mostly(d, missing_value_tracks_true=d.numbers(14, 0, 1))
    cast = [(tree, leaf, to) for tree in (0, 1) for leaf in range(3, 7) for to in d.random.permutation(targets)[:votes]]
    leaves = dict(zip(["treeids", "nodeids", "ids"], np.transpose(cast).tolist())) | {"weights": halves(d, len(cast))}
    attributes = {f"nodes_{name}": value for name, value in nodes.items()} | transform(d)
    attributes |= {f"{prefix}_{name}": value for name, value in leaves.items()}
    base = halves(d, targets)
    as_tensor = {"base_values_as_tensor": numpy_helper.from_array(np.float64(base)), "opset": 3}
    return attributes | d.pick([{"opset": 1}, {"opset": 3}, *[{"base_values": base, "opset": 3}] * 2, as_tensor])


def tree_ensemble_regressor(d):
    targets, aggregate = d.number(1, 3), d.pick(["SUM", "SUM", "AVERAGE", "AVERAGE", "MIN", "MAX"])
    trees = trees_of(d, "target", targets, d.pick([1, targets, targets]))
    return [rows(d)], trees | {"n_targets": targets} | mostly(d, aggregate_function=aggregate)


def tree_ensemble_classifier(d):
    classes = d.pick([2, 3, 3, 4, 5])
    trees = trees_of(d, "class", classes, d.pick([1, *[classes] * 5]))
    return [rows(d)], trees | labels(d, classes, "classlabels_int64s")


def tree_ensemble(d):
    """A tree of three branches, and one of a single branch that may be only a leaf."""
    x, targets = rows(d, ["float32", "float64"]), d.number(1, 3)
    modes = np.uint8(d.numbers(4, 0, d.pick([4, 4, 4, 5])))
    return [x], {
        "opset": 5,
        "n_targets": targets,
        "tree_roots": [0, 3],
        "nodes_modes": numpy_helper.from_array(modes),
        "nodes_splits": numpy_helper.from_array(np.array(halves(d, 4), x.dtype)),
        "nodes_featureids": d.numbers(4, 0, FEATURES - 1),
        "nodes_trueleafs": [0, 1, 1, 1],
        "nodes_falseleafs": [0, 1, 1, 1],
        "nodes_truenodeids": [1, 0, 3, 4],
        "nodes_falsenodeids": [2, 1, 2, d.pick([5, 5, 5, 4])],
        "leaf_targetids": d.numbers(6, 0, targets - 1),
        "leaf_weights": numpy_helper.from_array(d.tensor(6, x.dtype)),
        **mostly(d, nodes_missing_value_tracks_true=d.numbers(4, 0, 1), aggregate_function=d.pick([0, 0, 1, 1, 2, 3])),
        **sometimes(d, post_transform=d.number(0, 4)),
    }


MAKERS = {
    "ArrayFeatureExtractor": array_feature_extractor,
    "Binarizer": binarizer,
    "FeatureVectorizer": feature_vectorizer,
    "Imputer": imputer,
    "LabelEncoder": label_encoder,
    "OneHotEncoder": one_hot_encoder,
    "Scaler": scaler,
    "LinearRegressor": linear_regressor,
    "LinearClassifier": linear_classifier,
    "SVMRegressor": svm_regressor,
    "SVMClassifier": svm_classifier,
    "TreeEnsembleRegressor": tree_ensemble_regressor,
    "TreeEnsembleClassifier": tree_ensemble_classifier,
    "TreeEnsemble": tree_ensemble,
}
