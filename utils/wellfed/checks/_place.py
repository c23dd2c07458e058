"""Where in the user's own code something happened."""

import os
import sys
import sysconfig
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from wellfed._language import say

from .report import Finding

_NOT_THE_USERS = (
    str(Path(__file__).parents[1]) + os.sep,
    sysconfig.get_path("stdlib") + os.sep,
    "<frozen",
    "<eval_with_key",
)
_LIBRARY_FOLDERS = ("site-packages", "dist-packages", "torchinductor_")
_CELLS = ("ipykernel_", "<ipython-input")


class Line(NamedTuple):
    file: str
    number: int

    def __str__(self) -> str:
        if any(mark in self.file for mark in _CELLS):
            return say("line {number} of a cell", number=self.number)
        path = Path(self.file)
        if path.is_relative_to(Path.cwd()):
            path = path.relative_to(Path.cwd())
        return f"{path}:{self.number}"


@cache
def is_users(file: str) -> bool:
    is_library = any(folder in file for folder in _LIBRARY_FOLDERS)
    return not is_library and not file.startswith(_NOT_THE_USERS)


def users_lines() -> tuple[Line, ...]:
    """The user's lines that led here, the innermost first."""
    lines = []
    frame = sys._getframe().f_back
    while frame is not None:
        if is_users(frame.f_code.co_filename):
            lines.append(Line(frame.f_code.co_filename, frame.f_lineno))
        frame = frame.f_back
    return tuple(lines)


def users_stacklevel() -> int:
    """The `stacklevel` that leads the caller's warning to the user's line."""
    frame, level = sys._getframe(1), 1
    while frame.f_back is not None and not is_users(frame.f_code.co_filename):
        frame, level = frame.f_back, level + 1
    return level


def placed(finding: Finding, where: str) -> Finding:
    """Say where, on a line between the evidence and the cause."""
    evidence, _, cause = finding.message.partition("\n")
    return replace(finding, message="\n".join([evidence, where, cause]))
