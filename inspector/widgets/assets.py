"""The JavaScript and CSS of the widgets.

anywidget takes the text of one module, which has no address that an import could be relative to. So a widget's
modules are linked here: each becomes a function that returns its exports, and keeps its own scope. Giving each a
blob address instead would cost the browser a fetch for each, and delay the first picture.
"""

import posixpath
import re
from graphlib import TopologicalSorter
from pathlib import Path

_FRONTEND = Path(__file__).with_name("frontend")
# The forms that ESLint allows in the frontend, as Prettier writes them.
_IMPORT = re.compile(r'^import (?P<names>\{[\w\s,]+\}) from "(?P<path>\.\.?/[\w./-]+)";', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:async function|function|class|const) (?P<name>\w+)[ (])", re.MULTILINE)
_OTHER_FORM = re.compile(r"^(?:import|export)\b.*", re.MULTILINE)


def script_of(widget: str) -> str:
    return linked(_FRONTEND, f"{widget}.js")


def styles_of(*sheets: str) -> str:
    return "\n".join((_FRONTEND / f"{name}.css").read_text("utf-8") for name in ["common", *sheets])


def linked(folder: Path, entry: str) -> str:
    """One module, whose default export holds the exports of `entry`. A circle of imports raises."""
    sources: dict[str, str] = {}
    imports: dict[str, list[str]] = {}
    waiting = [entry]
    while waiting:
        name = waiting.pop()
        if name not in sources:
            sources[name] = (folder / name).read_text("utf-8")
            imports[name] = [_imported(name, found) for found in _IMPORT.finditer(sources[name])]
            waiting += imports[name]
    functions = [_as_function(name, sources[name]) for name in TopologicalSorter(imports).static_order()]
    return "\n".join(["const $modules = {};", *functions, f'export default $modules["{entry}"];'])


def _imported(importer: str, statement: re.Match[str]) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(importer), statement["path"]))


def _as_function(name: str, source: str) -> str:
    def as_constants(statement: re.Match[str]) -> str:
        names = statement["names"].replace(" as ", ": ")
        return f'const {names} = $modules["{_imported(name, statement)}"];'

    exports = ", ".join(_EXPORT.findall(source))
    body = _EXPORT.sub("", _IMPORT.sub(as_constants, source))
    if other := _OTHER_FORM.search(body):
        raise ValueError(
            f"{name} has `{other[0]}`. Import names from a relative path, and export a function, class or constant."
        )
    return f'$modules["{name}"] = (() => {{\n{body}\nreturn {{ {exports} }};\n}})();'
