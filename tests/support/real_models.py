"""Published models, the variants that we derive from them, and inputs for each."""

from functools import cache

import nbformat
import numpy as np
import onnx

from tests.support.checkout import ROOT
from tests.support.converting import to_float16

MINILM, KOKORO = "Xenova/all-MiniLM-L6-v2", "onnx-community/Kokoro-82M-v1.0-ONNX"
DOWNLOADS = {
    "minilm": (MINILM, "onnx/model.onnx"),
    "minilm_q8": (MINILM, "onnx/model_quantized.onnx"),
    "piper": ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
    "kokoro": (KOKORO, "onnx/model.onnx"),
    "kokoro_q8": (KOKORO, "onnx/model_quantized.onnx"),
}
GATED_TENSOR = "/encoder/layer.2/intermediate/intermediate_act_fn/Mul_1_output_0"


def fetch(name, folder):
    path = folder / f"{name}.onnx"
    if path.exists():
        return path
    if name in DOWNLOADS:
        from huggingface_hub import hf_hub_download  # late, as it reads the quick tier's barriers on import

        path.symlink_to(hf_hub_download(*DOWNLOADS[name]))
    elif name == "t5":
        onnx.save(t5_notebook()["encoder"](), path)
    else:
        variants = {"minilm_f16": in_mixed_precision, "minilm_gated": with_gate, "minilm_pairs": with_two_pairs}
        derive = (variants | {"t5_f16": to_float16})[name]
        onnx.save(derive(onnx.load(fetch(name.partition("_")[0], folder))), path)
    np.savez(path.with_suffix(".npz"), **inputs_of(name))
    return path


@cache
def t5_notebook():
    """What the cell that builds the model defines."""
    cells, defined = nbformat.read(ROOT / "notebooks/job-wrong-in-float16.ipynb", as_version=4).cells, {}
    exec(next(cell.source for cell in cells if "model" in cell.metadata.get("tags", ())), defined)
    return defined


def in_mixed_precision(model):
    """ONNX Runtime's converter leaves the nodes unsorted."""
    return to_float16(model, op_block_list=["Pow", "ReduceMean", "Sqrt", "Softmax"])


def with_gate(model):
    """Zeroes an activation wherever it truncates to zero, by way of float→int32→bool."""
    text = f"""
        gate () => () <float gate_zero = {{0}}> {{
            ["gate/Cast"] gate_narrow = Cast<to = 6>("{GATED_TENSOR}")
            ["gate/Cast_1"] gate_open = Cast<to = 9>(gate_narrow)
            ["gate/Where"] gate_output = Where(gate_open, "{GATED_TENSOR}", gate_zero)
        }}"""
    return with_inserted(model, text)


def with_two_pairs(model):
    """ONNX Runtime merges them, and so loses the coarse rounding."""
    text = f"""pairs () => () <float coarse = {{1}}, float fine = {{0.0625}}, uint8 middle = {{128}}> {{
        [q1] q1 = QuantizeLinear("{GATED_TENSOR}", coarse, middle) [d1] d1 = DequantizeLinear(q1, coarse, middle)
        [q2] q2 = QuantizeLinear(d1, fine, middle) [d2] d2 = DequantizeLinear(q2, fine, middle) }}"""
    return with_inserted(model, text)


def with_inserted(model, text):
    """The graph in `text` reads the gated tensor, and its last result takes that one's place."""
    gate = onnx.parser.parse_graph(text)
    for position, node in enumerate(model.graph.node):
        if GATED_TENSOR in node.output:
            place = position + 1
        for slot, read in enumerate(node.input):
            if read == GATED_TENSOR:
                node.input[slot] = gate.node[-1].output[0]
    for offset, node in enumerate(gate.node):
        model.graph.node.insert(place + offset, node)
    model.graph.initializer.extend(gate.initializer)
    return model


def inputs_of(name):
    draw = np.random.default_rng(0)
    match name.partition("_")[0]:
        case "minilm":
            tokens = draw.integers(1000, 20000, (1, 128))
            return {"input_ids": tokens, "attention_mask": tokens * 0 + 1, "token_type_ids": tokens * 0}
        case "t5":
            return t5_notebook()["samples"][0]
        case "piper":  # without noise
            phonemes = draw.integers(1, 100, (1, 32))
            return {"input": phonemes, "input_lengths": np.array([32]), "scales": np.array([0, 1, 0], "float32")}
        case _:
            voice = draw.normal(0, 0.1, (1, 256)).astype("float32")
            return {"style": voice, "input_ids": draw.integers(1, 150, (1, 12)), "speed": np.ones(1, "float32")}
