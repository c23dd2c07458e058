"""Read a saved notebook without running it: its answers, their verdicts, and its version."""

import hashlib
import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from wellfed._language import later, say
from wellfed._paths import COURSE
from wellfed.course import _format_1, _links

Cell = dict[str, Any]

CORRECT, NOT_YET, NOT_ATTEMPTED = "Correct", "Not yet", "Not attempted"
UNCHECKED = "Not checked"  # Something is written, and no verdict is saved with it.
WORST_TO_BEST = (NOT_ATTEMPTED, UNCHECKED, NOT_YET, CORRECT)

_CHECK = re.compile(r"""(?m)^[^#\n]*\b(?:wf|wellfed)\.check\(\s*["'](\d\d\.\d+)["']""")
# How a verdict opens, in each language. Saved notebooks hold these, so none is ever removed.
_OPENINGS = {
    "Correct. ": CORRECT,
    "Not yet. ": NOT_YET,
    "Not attempted. ": NOT_ATTEMPTED,
    "答对了。": CORRECT,
    "还不对。": NOT_YET,
    "还没作答。": NOT_ATTEMPTED,
    "答對了。": CORRECT,
    "還不對。": NOT_YET,
    "還沒作答。": NOT_ATTEMPTED,
}
_VERDICT = re.compile(f"(?m)^(?:{'|'.join(map(re.escape, _OPENINGS))})")
# Lesson 00 hands in a wrong answer of its own, to show what a diagnosis looks like.
_DEMONSTRATION = 'wf.check("00.1", sorted)'


class Unreadable(ValueError):
    """The file is no notebook. The message is a sentence that says why.

    It is translated when shown: a folder's language is known only once its notebooks are read.
    """

    def __init__(self, template: str, **facts: object) -> None:
        super().__init__(template)
        self.template = template
        self.facts = facts

    def __str__(self) -> str:
        return say(self.template, **self.facts)


@dataclass(frozen=True)
class Answer:
    exercise: str
    cell: Cell
    status: str

    @property
    def rank(self) -> int:
        return WORST_TO_BEST.index(self.status)


@dataclass(frozen=True)
class Saved:
    path: Path
    content: dict[str, Any]

    @property
    def cells(self) -> list[Cell]:
        return self.content["cells"]

    @property
    def version(self) -> str | None:
        """The fingerprint that the lesson had when it was copied."""
        return self._stamp.get("fingerprint")

    @property
    def _stamp(self) -> dict[str, Any]:
        return self.content["metadata"].get("wellfed", {})

    @property
    def was_worked_on(self) -> bool:
        if self._stamp.get("handout", self.version) != fingerprint(self.cells):
            return True
        if "stubs" in self._stamp:
            return any(cell.get("execution_count") for cell in self.cells)
        # Format 1 came with its outputs. Jupyter adds Python's version when it saves.
        return "version" in self.content["metadata"].get("language_info", {})

    def is_stub(self, cell: Cell) -> bool:
        """Whether an exercise's cell is still as the course wrote it."""
        # Colab may drop the stamp, and then the notebook can be of any version and edition.
        stubs = self._stamp.get("stubs", _format_1.STUBS) if self._stamp else _every_stub()
        return digest(source_of(cell)) in stubs

    def answers(self) -> list[Answer]:
        found = []
        for cell in self.cells:
            verdicts = (_OPENINGS[opening] for opening in _VERDICT.findall(_printed(cell)))
            for exercise in exercises_in(cell):
                unrun = NOT_ATTEMPTED if self.is_stub(cell) else UNCHECKED
                status = next(verdicts, unrun)
                found.append(Answer(exercise, cell, status))
        return found

    def title(self) -> str:
        return source_of(self.cells[0]).partition("\n")[0].removeprefix("# ")


def read(path: Path) -> Saved:
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise Unreadable(later("It cannot be opened: {reason}."), reason=error.strerror) from error
    if not raw.strip():
        raise Unreadable(later("It is empty."))
    try:
        saved = Saved(path, json.loads(raw))
        saved.content.setdefault("metadata", {})
        # Ask everything once, so that a part of the wrong type fails here and nowhere else.
        _ = saved.answers(), saved.was_worked_on, [tags_of(cell) for cell in saved.cells]
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise Unreadable(later("It is damaged, or is not a Jupyter notebook.")) from error
    return saved


def source_of(cell: Cell) -> str:
    return "".join(cell["source"])


def tags_of(cell: Cell) -> list[str]:
    return list(cell.get("metadata", {}).get("tags", []))


def exercises_in(cell: Cell) -> list[str]:
    """Go by the call to `wf.check`, since Colab may drop a cell's tags."""
    source = source_of(cell)
    if cell["cell_type"] != "code" or source.strip() == _DEMONSTRATION:
        return []
    return _CHECK.findall(source)


def digest(source: str) -> str:
    return hashlib.sha256(json.dumps(source.strip()).encode()).hexdigest()[:8]


def fingerprint(cells: list[Cell]) -> str:
    """A hash of what a person types. Running the notebook does not change it."""
    url = _links.published_at("".join(map(source_of, cells)))
    typed = [
        (cell["cell_type"], _links.relative(source_of(cell), url))
        for cell in cells
        if source_of(cell).strip()
    ]
    return hashlib.sha256(json.dumps(typed).encode()).hexdigest()[:16]


@cache
def _every_stub() -> frozenset[str]:
    """A stub's comments are translated, so each edition has digests of its own."""
    stubs = set(_format_1.STUBS)
    for path in COURSE.glob("notebooks/*/[0-9][0-9]_*.ipynb"):
        workbook = Saved(path, json.loads(path.read_bytes()))
        stubs.update(workbook._stamp.get("stubs", ()))
    return frozenset(stubs)


def _printed(cell: Cell) -> str:
    streams = [output for output in cell.get("outputs", []) if output.get("name") == "stdout"]
    return "".join("".join(stream["text"]) for stream in streams)
