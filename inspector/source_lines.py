"""Where in the user's own code something happened."""

import linecache
import sys
import sysconfig
import traceback
from pathlib import Path
from types import FrameType

from inspector.wording import quoted

SourceLine = tuple[str, int]  # a file and a line in it

_MOST_CALLS = 3


def file_label(file: str) -> str:
    """A notebook's cell has a made-up file name, so it goes by its prompt, as in In[3]."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    cell = shell.compile.format_code_name(file) if shell and hasattr(shell.compile, "format_code_name") else None
    return cell[1] if cell else Path(file).name


def line_text(line: SourceLine, function: str | None = None) -> str:
    file, number = line
    place = f"{file_label(file)}, line {number}" + (f", in {quoted(function)}" if function else "")
    code = linecache.getline(file, number).strip()
    return f"{place}: {quoted(code)}" if code else place


def users_error(error: BaseException) -> BaseException:
    """Generators and other tools' passes wrap what the user's code raised in an error of their own."""
    if _users_frames(error) or error.__cause__ is None or not _users_frames(cause := users_error(error.__cause__)):
        return error
    return cause


def where_raised(error: BaseException) -> str | None:
    """The user's lines that led to it, innermost first. Lacking those, the last line of the package that we called."""
    frames = _users_frames(error)
    if not frames and (foreign := _foreign_frames(error)):
        frames = [each for each in foreign if _package(each[0]) == _package(foreign[0][0])][-1:]
    texts = (line_text((frame.f_code.co_filename, number), frame.f_code.co_name) for frame, number in reversed(frames))
    lines = list(dict.fromkeys(texts))
    return ", called from ".join(lines if len(lines) <= _MOST_CALLS else [*lines[: _MOST_CALLS - 1], lines[-1]]) or None


def _users_frames(error: BaseException) -> list[tuple[FrameType, int]]:
    return [(frame, number) for frame, number in _foreign_frames(error) if not _is_installed(frame)]


def _foreign_frames(error: BaseException) -> list[tuple[FrameType, int]]:
    frames = traceback.walk_tb(error.__traceback__)
    return [each for each in frames if _package(each[0]) not in ("inspector", "contextlib")]


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _is_installed(frame: FrameType) -> bool:
    # The module's file and not the code's, which is "<string>" for a dataclass and relative for compiled numpy.
    file = Path(frame.f_globals.get("__file__") or "")
    return file.is_relative_to(sysconfig.get_path("stdlib")) or bool({"site-packages", "dist-packages"} & {*file.parts})
