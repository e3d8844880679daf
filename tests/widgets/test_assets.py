"""How the frontend's modules reach the browser. These need none."""

from graphlib import CycleError
from pathlib import Path

import pytest

from inspector.widgets import assets
from inspector.widgets.assets import linkable_modules

FRONTEND = Path(assets.__file__).with_name("frontend")


def modules_of(folder, files):
    for name, source in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(source, "utf-8")
    return linkable_modules(folder, "main.js")


def test_a_module_comes_once_and_after_those_that_it_imports(tmp_path):
    files = {
        "main.js": 'import { a } from "./shared.js";\nimport { b } from "./parts/part.js";\nrun("→");',
        "parts/part.js": 'import { a } from "../shared.js";',
        "shared.js": "export const a = 1;",
        "unused.js": "",
    }
    assert modules_of(tmp_path, files) == [
        ("shared.js", ["export const a = 1;"]),
        ("parts/part.js", ['import { a } from "', "shared.js", '";']),
        ("main.js", ['import { a } from "', "shared.js", '";\nimport { b } from "', "parts/part.js", '";\nrun("→");']),
    ]


@pytest.mark.parametrize(
    "start", ["import", "import a from", "import * as a from", "import {\n  a,\n  b as $c,\n} from", "export * from"]
)
def test_each_form_of_import_is_followed(tmp_path, start):
    modules = modules_of(tmp_path, {"main.js": f'{start} "./other.js";\n', "other.js": ""})
    assert modules == [("other.js", [""]), ("main.js", [f'{start} "', "other.js", '";\n'])]


@pytest.mark.parametrize(
    "source",
    [
        '/** @import { A } from "./types.js"; */',
        '// import { a } from "./old.js";',
        """export const text = 'a from "./text.js";';""",
    ],
)
def test_what_only_looks_like_an_import_is_left_alone(tmp_path, source):
    assert modules_of(tmp_path, {"main.js": source}) == [("main.js", [source])]


def test_a_circle_of_imports_is_named(tmp_path):
    with pytest.raises(CycleError, match=r"other\.js"):
        modules_of(tmp_path, {"main.js": 'import "./other.js";', "other.js": 'import "./main.js";'})


def test_every_module_of_the_frontend_is_sent_by_some_widget():
    sent = {name for entry in ("stepper.js", "matrix.js") for name, _ in linkable_modules(FRONTEND, entry)}
    present = {path.relative_to(FRONTEND).as_posix() for path in FRONTEND.rglob("*.js")}
    assert present - sent == {"loader.js", "eslint.config.js"}
