"""Run as a script: feeds damaged models and input files to the product, and prints what it was trying before each."""

import json
import random
import resource
import signal
import sys
import traceback
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import Message

import inspector
from inspector.inputs.chosen import choose_inputs
from inspector.regressions import GALLERY
from tests.support.models import cases
from tests.support.random_graphs import of_casts, with_duplicates

SECONDS_EACH, MEMORY = 60, 12 << 30  # of address space, of which threads and libraries reserve much
ODD_NUMBERS = [0, 1, 2, 3, 7, 99, -1, -5, 2**31 - 1, 10**12, 2**63 - 1, -(2**63)]


def with_bytes_damaged(data, draw):
    data = bytearray(data)
    for _ in range(draw.choice([1, 1, 2, 5])):
        at = draw.randrange(len(data) or 1)
        match draw.randrange(6):
            case 0:
                del data[at:]
            case 1:
                del data[at : at + draw.randint(1, 8)]
            case 2:
                data[at:at] = draw.randbytes(draw.randint(1, 4))
            case _:
                data[at : at + 1] = draw.choice([draw.randbytes(1), bytes([draw.randrange(24)]), b"9"])
    return bytes(data)


def fields_of(message):
    for descriptor, value in message.ListFields():
        yield message, descriptor.name, value
        if descriptor.message_type:
            for part in [value] if isinstance(value, Message) else value:
                yield from fields_of(part)


def with_fields_damaged(source, draw):
    """Such a file still parses, so the damage gets further."""
    proto = onnx.ModelProto.FromString(source.SerializeToString())
    for _ in range(draw.choice([1, 1, 2, 3])):
        fields = list(fields_of(proto))
        message, name, value = draw.choice(fields)
        words = [each for _, _, each in fields if isinstance(each, str)] + ["", "Loop", "Expand", "Constant", "Cast"]
        try:
            if draw.random() < 0.2 or isinstance(value, Message):
                message.ClearField(name)
            elif isinstance(value, int | float | str | bytes):
                setattr(message, name, draw.choice(words if isinstance(value, str) else ODD_NUMBERS))
            elif isinstance(value[0], Message) or draw.random() < 0.4:
                value.append(value[0]) if draw.random() < 0.5 else value.pop(draw.randrange(len(value)))
            else:
                value[draw.randrange(len(value))] = draw.choice(words if isinstance(value[0], str) else ODD_NUMBERS)
        except (TypeError, ValueError):
            continue
    return proto.SerializeToString()


def damaged_inputs(proto, draw, folder):
    inputs = choose_inputs(inspector.load(proto).record, None, None).values
    match draw.randrange(4):
        case 0:
            draw.choice([np.savez, np.savez_compressed])(path := folder / "inputs.npz", **inputs)
        case 1:
            np.save(path := folder / "inputs.npy", next(iter(inputs.values())))
        case 2:
            (path := folder / "inputs.json").write_text(json.dumps({n: v.tolist() for n, v in inputs.items()}))
        case _:
            onnx.save_tensor(onnx.numpy_helper.from_array(next(iter(inputs.values()))), path := folder / "input_0.pb")
    path.write_bytes(with_bytes_damaged(path.read_bytes(), draw))
    return path


def attempt(seed, sources, folder):
    draw = random.Random(seed)
    proto, inputs, path = draw.choice(sources), None, folder / "model.onnx"
    match seed % 5:
        case 0:
            data, inputs = proto.SerializeToString(), damaged_inputs(proto, draw, folder)
        case 1:
            data, path = with_bytes_damaged(onnx.printer.to_text(proto).encode(), draw), folder / "model.onnxtxt"
        case 2:
            data = with_bytes_damaged(proto.SerializeToString(), draw)
        case _:
            data = with_fields_damaged(proto, draw)
    path.write_bytes(data)
    graph = inspector.load(path, draw.choice(["cpu", "webgpu"]))
    trace = inspector.trace(graph, draw.choice([None, "cse@1.32,insert-cast,cast@1.16", "cast@exact"]))
    jobs = [graph._repr_svg_, trace.result.to_onnx, lambda: [step._repr_svg_() for step in trace[:1]]]
    jobs += [lambda: inspector.run(graph, inputs), lambda: trace.check(inputs)]
    jobs += [lambda: inspector.compare(graph, inputs), lambda: inspector.diff(proto, graph)][seed % 4 :][:1]
    for job in jobs:
        try:
            repr(job())
        except inspector.InspectorError:
            continue


def main(folder, seeds):
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    paths = [each.model for each in [*cases("*"), *GALLERY.values()]]
    sources = [inspector.load(path).to_onnx() for path in paths]
    sources += [make(seed) for make in (with_duplicates, of_casts) for seed in range(8)]
    for seed in seeds:
        print("trying", seed, flush=True)
        signal.alarm(SECONDS_EACH)
        try:
            attempt(seed, sources, folder)
            print("result", seed)
        except inspector.InspectorError:
            print("refused", seed)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-3:]
            print("FAILED", seed, repr(error)[:150], [f"{Path(each.filename).name}:{each.lineno}" for each in place])


if __name__ == "__main__":
    main(Path(sys.argv[1]), range(*map(int, sys.argv[2:])))
