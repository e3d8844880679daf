"""The schemas of ONNX Runtime's own operators, as `scripts/record_schemas.py` recorded them from one release.

Another release may have further attributes, inputs and types, so they describe a node and never condemn it.
They stay out of onnx's registry, which the user's other tools share.
"""

import json
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

from onnx import helper
from onnx.defs import OpSchema


@lru_cache(4096)
def ort_schema_at(domain: str, op: str, opset: int) -> OpSchema | None:
    """An opset of 0 is the newest: ONNX Runtime saves its channels-last operators without importing their domain."""
    versions = [record for record in _records().get((domain, op), ()) if not opset or record["since"] <= opset]
    return _schema(versions[-1]) if versions else None


@cache
def _records() -> dict[tuple[str, str], list[dict[str, Any]]]:
    """Each operator's versions, the oldest first."""
    records: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for record in json.loads((files("inspector.operators") / "ort_schemas.json").read_bytes()):
        records.setdefault((record["domain"], record["op"]), []).append(record)
    return records


def _schema(record: dict[str, Any]) -> OpSchema:
    return OpSchema(
        record["op"],
        record["domain"],
        record["since"],
        inputs=[_parameter(*each) for each in record["inputs"]],
        outputs=[_parameter(*each) for each in record["outputs"]],
        type_constraints=[(variable, allowed, "") for variable, allowed in record["types"].items()],
        attributes=[_attribute(name, *each) for name, each in record["attributes"].items()],
    )


def _parameter(name: str, types: str, option: str, is_homogeneous: bool) -> OpSchema.FormalParameter:
    kind = getattr(OpSchema.FormalParameterOption, option)
    return OpSchema.FormalParameter(name, types, param_option=kind, is_homogeneous=is_homogeneous)


def _attribute(name: str, type_name: str, required: bool, default: Any = None) -> OpSchema.Attribute:
    kind = getattr(OpSchema.AttrType, type_name)
    if default is None:
        return OpSchema.Attribute(name, kind, required=required)
    return OpSchema.Attribute(name, helper.make_attribute(name, default, attr_type=kind.value))
