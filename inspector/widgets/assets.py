"""The JavaScript and CSS of the widgets.

anywidget takes the text of one module, which has no address that an import could be relative to.
So a widget's modules travel as data, and `frontend/loader.js` links them in the browser.
"""

import json
import posixpath
import re
from graphlib import TopologicalSorter
from pathlib import Path

_FRONTEND = Path(__file__).with_name("frontend")
# The path of an import or a re-export, as Prettier writes them.
_IMPORT = re.compile(r'^(?:import|(?:import|export) [\w\s{},*$]+ from) "(?P<path>\.\.?/[^"]+)";', re.MULTILINE)


def script_of(widget: str) -> str:
    modules = linkable_modules(_FRONTEND, f"{widget}.js")
    return f"{_read('loader.js')}\nexport default await load({json.dumps(modules, ensure_ascii=False)});\n"


def styles_of(widget: str) -> str:
    return "\n".join(map(_read, ["common.css", f"{widget}.css"]))


def linkable_modules(folder: Path, entry: str) -> list[tuple[str, list[str]]]:
    """The name and the pieces of each module that `entry` needs, after those that it imports. A circle raises."""
    pieces: dict[str, list[str]] = {}
    waiting = [entry]
    while waiting:
        name = waiting.pop()
        if name not in pieces:
            pieces[name] = _cut_at_imports(name, (folder / name).read_text("utf-8"))
            waiting += pieces[name][1::2]
    order = TopologicalSorter({name: cut[1::2] for name, cut in pieces.items()}).static_order()
    return [(name, pieces[name]) for name in order]


def _cut_at_imports(name: str, source: str) -> list[str]:
    """Source text and the names of imported modules, in turn."""
    pieces, start = [], 0
    for found in _IMPORT.finditer(source):
        imported = posixpath.normpath(posixpath.join(posixpath.dirname(name), found["path"]))
        pieces += [source[start : found.start("path")], imported]
        start = found.end("path")
    return [*pieces, source[start:]]


def _read(name: str) -> str:
    return (_FRONTEND / name).read_text("utf-8")
