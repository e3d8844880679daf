"""The commands and their flags. Nothing slow is imported, so that `--help` is quick."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from inspector.errors import InspectorError

_EXIT_STATUS = "exit status: 0 nothing found, 1 a finding, 2 bad input, 3 something was neither run nor proved"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        from inspector.advice import inspector_command

        raise InspectorError(f"{message}. See `{inspector_command(*self.prog.split()[1:], '--help')}`.")


def command_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="inspector", description="A step debugger for ONNX graph optimisers.", epilog=_EXIT_STATUS)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: str, text: str, *groups: Callable[[_Parser], None]) -> _Parser:
        sub = commands.add_parser(name, help=text, description=text, allow_abbrev=False)
        sub.set_defaults(run=run)
        for add in groups:
            add(sub)
        return sub

    sub = command("lab", "lab:run", "Open a model in JupyterLab; without one, the tour.", _passes, _placement, _inputs)
    sub.add_argument("model", nargs="?", metavar="MODEL")
    sub.add_argument("--on", metavar="RUNTIME", help="diagnose it on this runtime, such as ort-webgpu")
    sub.add_argument("--port", type=int, help="default: Jupyter's")
    sub.add_argument("--no-browser", action="store_true", help="only print the address")

    text = "Run the model in the session that you ship, and find why it is wrong or fails."
    sub = command("diagnose", "diagnose:run", text, _model, _inputs, _session, _handing_over, _json)
    sub.set_defaults(on="ort-cpu")
    sub.add_argument("--releases", metavar="A..B", help="find the one that broke it and the one that fixed it")
    sub.add_argument("--timeout", type=float, metavar="SECONDS", help="after which a session hangs; default: over 60")

    command("steps", "stepping:steps", "List every rewrite and refusal.", _model, _passes, _placement, _json)

    text = "Run every step before and after, on numpy and on WebGPU."
    command("check", "stepping:check", text, _model, _passes, _placement, _inputs, _verdicts, _json)

    text = "Step from one model to another, and check each step."
    sub = command("diff", "stepping:diff", text, _providers, _inputs, _verdicts, _json)
    sub.add_argument("before", metavar="BEFORE", help="the model as it was")
    sub.add_argument("after", metavar="AFTER", help="what a tool made of it")

    text = "Run every node on numpy and on WebGPU, and name the one that is to blame."
    sub = command("compare", "compare:run", text, _model, _placement, _inputs, _verdicts, _json)
    text = "hold it against this instead: its original, to rank its nodes by harm, or an .npz of expected tensors"
    sub.add_argument("--reference", metavar="PATH", help=text)

    text = "Restore as few nodes of a float16 or quantised model as make it right."
    sub = command("fix", "fix:run", text, _model, _inputs, _session, _json)
    sub.add_argument("--reference", metavar="ORIGINAL", help="that it was converted from; default: itself in float")
    sub.add_argument("--output", required=True, metavar="FIXED", help="a new file")
    sub.add_argument("--min-cosine", type=float, metavar="C", help="the target for every output; default: 0.9999")
    sub.epilog = "exit status: 0 the target is reached, 1 it is not, 2 bad input, 3 something was left out"

    text = "Say why nodes are on the CPU, and what that costs in copies."
    sub = command("place", "place:run", text, _model, _placement, _inputs, _json)
    sub.add_argument("--node", action="append", default=[], metavar="NAME", help="only this node; may be repeated")

    text = "List the rewrites that a release makes without proof, in many models, running none."
    sub = command("scan", "scan:run", text, _providers, _json)
    sub.add_argument("paths", nargs="+", metavar="PATH", help="a model, or a folder to search")
    replayed = sub.add_mutually_exclusive_group()
    replayed.add_argument("--release", metavar="X", help="of ONNX Runtime, as in 1.25; default: the newest we know")
    replayed.add_argument("--passes", metavar="A,B", help="in place of a release's")
    sub.epilog = "exit status: 1 a model is affected, else 2 a file is unreadable, else 3 undecided, else 0"

    sub = command("doctor", "doctor:run", "Say what works on this machine.", _json)
    sub.add_argument("--install-software-gpu", action="store_true", help="fetch a WebGPU adapter that needs no GPU")
    text = "fetch ONNX Runtime Web and run it: in chrome, chromium, edge, the path of one, or the first that is there"
    sub.add_argument("--browser", nargs="?", const="", metavar="NAME", help=text)
    return parser


def _model(parser: _Parser) -> None:
    parser.add_argument("model", metavar="MODEL", help="an .onnx file, or any other that onnx.save writes")


def _passes(parser: _Parser) -> None:
    parser.add_argument("--passes", metavar="A,B", help="default: cse,insert-cast,cast; also cast@1.25, ort")


def _providers(parser: _Parser) -> None:
    parser.add_argument("--providers", metavar="A,B", help="default: webgpu,cpu")


def _placement(parser: _Parser) -> None:
    _providers(parser)
    text = "put a node or an operator on a provider; may be repeated"
    parser.add_argument("--override", type=_assignment, action="append", default=[], metavar="NAME=PROVIDER", help=text)
    parser.add_argument("--ort-placement", action="store_true", help="read it from the installed ONNX Runtime")


def _inputs(parser: _Parser) -> None:
    text = ".npz, .npy, .json, .pb or a folder of samples; may be repeated; what is left out is generated"
    parser.add_argument("--inputs", type=Path, action="append", metavar="PATH", help=text)
    text = "size a symbolic dimension of generated inputs; may be repeated"
    parser.add_argument("--dim", type=_dimension, action="append", default=[], metavar="NAME=SIZE", help=text)


def _verdicts(parser: _Parser) -> None:
    parser.add_argument("--rtol", type=float, metavar="R", help="relative tolerance for a step's region or a node")
    text = "the least cosine at which a conversion's noise is ordinary; default: by its narrowest type"
    parser.add_argument("--min-cosine", type=float, metavar="C", help=text)
    text = "add the installed ONNX Runtime's CPU and WebGPU as columns; `compare` does if the plugin is installed"
    parser.add_argument("--ort", action=argparse.BooleanOptionalAction, help=text)
    text = "add a back end, such as ort-cpu or web-jsep@1.22.0, as a column; may be repeated"
    parser.add_argument("--on", action="append", default=[], metavar="NAME", help=text)
    _handing_over(parser)


def _session(parser: _Parser) -> None:
    text = "ort-cpu, ort-webgpu or another provider; web-webgpu, web-jsep or web-wasm; @1.26.0 is a release"
    parser.add_argument("--on", metavar="RUNTIME", help=f"{text}; default: ort-cpu, and for `fix` our numpy kernels")
    parser.add_argument("--level", help="of optimisation: disabled, basic, extended, layout or all")
    repeated: dict[str, Any] = {"type": _option, "action": "append", "default": [], "metavar": "KEY=VALUE"}
    parser.add_argument("--option", **repeated, help="of the session, or a configuration entry; may be repeated")
    parser.add_argument("--provider-option", **repeated, help="may be repeated")
    parser.add_argument("--python", metavar="PATH", help="the interpreter that has your own build")
    parser.add_argument("--package", metavar="PATH", help="your own node_modules/onnxruntime-web")
    parser.add_argument("--browser", metavar="NAME", help="chrome, chromium, edge or the path of one")


def _handing_over(parser: _Parser) -> None:
    parser.add_argument("--output-rtol", type=float, metavar="R", help="relative tolerance at the model's outputs")
    parser.add_argument("--html", metavar="FILE", help="write the report to a new, self-contained page")
    parser.add_argument("--repro", metavar="DIR", help="write a minimal repro of each kind of finding to a new folder")
    parser.epilog = _EXIT_STATUS


def _json(parser: _Parser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def _assignment(text: str) -> tuple[str, str]:
    name, _, value = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
    return name, value


def _option(text: str) -> tuple[str, str]:
    """Unlike a node's name, its key has no equals sign, and its value may."""
    key, equals, value = text.partition("=")
    return (key.strip(), value) if key and equals else _assignment(key)


def _dimension(text: str) -> tuple[str, int]:
    name, size = _assignment(text)
    if not size.isdecimal():
        raise argparse.ArgumentTypeError(f"the size in {text!r} is not a whole number")
    return name, int(size)
