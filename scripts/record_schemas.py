"""Records the schemas of the operators that the installed onnxruntime has and onnx lacks.

Usage: python scripts/record_schemas.py FILE
To adopt the result, copy it over inspector/operators/ort_schemas.json.
"""

import argparse
import json
import os
from pathlib import Path
from typing import Any

import onnx

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema


def is_orts_own(schema: Any) -> bool:
    """In ONNX's domains, only the file that defines a schema tells whose it is."""
    is_standard = schema.domain.partition(".")[0] in ("", "ai") and "/onnx/defs/" in schema.file.replace("\\", "/")
    return not is_standard and not schema.deprecated


def parameter(formal: Any) -> list[str | bool]:
    return [formal.name, formal.typeStr, formal.option.name, formal.isHomogeneous]


def attribute(declared: Any) -> list[Any]:
    """Its type, whether it is required, and its default if it has one."""
    entry, default = [declared.type.name, declared.required], onnx.AttributeProto.FromString(declared._default_value)
    return [*entry, onnx.helper.get_attribute_value(default)] if default.type else entry


def record(schema: Any) -> dict[str, Any]:
    return {
        "domain": schema.domain,
        "op": schema.name,
        "since": schema.since_version,
        "inputs": list(map(parameter, schema.inputs)),
        "outputs": list(map(parameter, schema.outputs)),
        "types": {each.type_param_str: sorted(each.allowed_type_strs) for each in schema.type_constraints},
        "attributes": {name: attribute(declared) for name, declared in sorted(schema.attributes.items())},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="a new file")
    path = parser.parse_args().file
    if path.exists():
        parser.error(f"{path} exists. Name a new file.")
    schemas = sorted(filter(is_orts_own, get_all_operator_schema()), key=lambda s: (s.domain, s.name, s.since_version))
    lines = [json.dumps(record(each), separators=(",", ":"), default=bytes.decode) for each in schemas]
    path.write_text("[\n" + ",\n".join(lines) + "\n]\n", "utf-8")


if __name__ == "__main__":
    main()
