"""`python -m tests.mutations` plants faults, makes sound rewrites, and prints what `inspector.diff` says of them."""

import argparse
import logging
import os
import time
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import onnx

import inspector
from tests.mutations.cases import mutants, sound_rewrites
from tests.mutations.measuring import measure
from tests.mutations.tables import tables


def arguments():
    parser = argparse.ArgumentParser("python -m tests.mutations", description=__doc__)
    parser.add_argument("words", nargs="*", help="run the cases whose key, family or group holds one of these")
    parser.add_argument("--seed", type=int, default=0, help="of the weights, the inputs and the choice of sites")
    parser.add_argument("--sites", type=int, default=4, help="for each kind of fault and type")
    parser.add_argument("--list", action="store_true", help="name every miss, alarm and case that is left out")
    parser.add_argument("--case", metavar="KEY", help="run this case alone, and print its reports")
    parser.add_argument("--save", metavar="DIR", type=Path, help="write the models and inputs of --case there")
    options = parser.parse_args()
    if options.save and not options.case:
        parser.error("--save needs --case.")
    return options


def show(key, seed, folder):
    case = next((case for case in [*mutants(seed), *sound_rewrites(seed)] if case.key == key), None)
    if case is None:
        raise SystemExit(f"No case has the key {key}. --list prints keys.")
    pair = case.pair()
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        onnx.save(pair.before, folder / "before.onnx")
        onnx.save(pair.after, folder / "after.onnx")
        np.savez(folder / "inputs.npz", **case.host.inputs)
    result = measure(case)
    if result.left_out:
        print(f"Left out: {result.left_out}.")
        return
    print(f"Planted: {', '.join(sorted(pair.planted)) or 'nothing'}")
    print(f"\nWith inputs:\n{result.with_inputs.text}\n\nWithout inputs:\n{result.without_inputs.text}\n")
    print(", ".join(result.complaints) or "As it should be.")


def run(options):
    print(f"inspector from {Path(inspector.__file__).parent}, seed {options.seed}\n")
    results = []
    for case in [*mutants(options.seed, options.sites), *sound_rewrites(options.seed)]:
        if options.words and not any(word in f"{case.key} {case.family} {case.group}" for word in options.words):
            continue
        results.append(result := measure(case))
        if options.list and (result.left_out or result.complaints):
            print(f"{case.key}  {', '.join(result.complaints) or f'left out: {result.left_out}'}", flush=True)
    print("", *tables(results), f"{time.process_time():.0f} CPU seconds", sep="\n")


logging.disable(logging.WARNING)  # the optimisers' remarks
options = arguments()
if options.case:
    show(options.case, options.seed, options.save)
else:
    run(options)
