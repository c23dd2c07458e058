"""The results as a CSV file that Excel opens rightly."""

import csv
import re
from itertools import count
from pathlib import Path
from typing import TextIO

from wellfed._language import say
from wellfed.course._errors import CourseError
from wellfed.course._grading.outcome import Results, in_order

_COLUMNS = ("file", "exercise", "status", "detail")
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]+")
_BREAK_THAT_NEEDS_NO_SPACE = re.compile(r"(?<=[。？！])\n+")
# Where the list separator is a semicolon, Excel starts a cell after each one.
_BEFORE_A_FORMULA = re.compile(r"""(^|;)(?=[\s"]*[=+\-@＝＋－＠])""")
_LONGEST_DETAIL = 1000


def create(wanted: Path) -> TextIO:
    """Never replace a file: it may hold the instructor's marks, or be open in Excel."""
    if wanted.is_dir():
        message = say(
            "{folder} is a folder. Give a file, as in --out {file}.",
            folder=wanted,
            file=wanted / "grades.csv",
        )
        raise CourseError(message)
    others = (wanted.with_stem(f"{wanted.stem}-{number}") for number in count(2))
    try:
        path = next(other for other in others if not other.exists()) if wanted.exists() else wanted
        path.parent.mkdir(parents=True, exist_ok=True)
        # Without the byte order mark, Excel does not read UTF-8.
        return path.open("x", encoding="utf-8-sig", newline="")
    except OSError as error:
        message = say(
            "Could not write {file}: {reason}. Give another place with --out.",
            file=wanted,
            reason=error.strerror,
        )
        raise CourseError(message) from error


def write(file: TextIO, results: Results) -> None:
    writer = csv.writer(file)
    writer.writerow(_COLUMNS)
    for name in sorted(results):
        for exercise in sorted(results[name], key=in_order):
            outcome = results[name][exercise]
            detail = shortened(outcome.detail, _LONGEST_DETAIL)
            writer.writerow([_as_text(name), exercise, outcome.status, _as_text(detail)])


def printable(text: str) -> str:
    """One line, with nothing that a terminal would obey or that UTF-8 cannot hold."""
    return _UNPRINTABLE.sub(" ", _BREAK_THAT_NEEDS_NO_SPACE.sub("", text))


def shortened(text: str, most: int) -> str:
    """A diagnosis starts with the evidence and ends with the cause."""
    return text if len(text) <= most else f"{text[: most // 2]} ... {text[-most // 2 :]}"


def _as_text(text: str) -> str:
    return _BEFORE_A_FORMULA.sub(r"\1'", printable(text))
