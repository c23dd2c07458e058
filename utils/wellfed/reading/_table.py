"""The table that every format is read into. It holds filled cells only, so gaps cost nothing."""

import reprlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from wellfed._language import later, listed, say
from wellfed.reading import _quote

Row = dict[int, Any]  # The filled cells, by their position from 0.
NESTED = (list, dict, tuple, bytes, np.ndarray)
_ONE_PLACE = {
    "line": later("line {numbers}"),
    "row": later("row {numbers}"),
    "record": later("record {numbers}"),
}
_MANY_PLACES = {
    "line": later("lines {numbers}"),
    "row": later("rows {numbers}"),
    "record": later("records {numbers}"),
}


@dataclass
class Table:
    unit: str  # What the user's editor counts: "line", "row" or "record".
    has_header: bool = False
    separator: str = ""
    width: int = 0
    rows: list[Row] = field(default_factory=list)
    places: list[int] = field(default_factory=list)  # Each row's number, in that unit.
    lengths: list[int] = field(default_factory=list)  # In CSV, each row's cells, empty or not.

    @classmethod
    def with_header(cls, names: Sequence[str], unit: str) -> "Table":
        header = filled(enumerate(names))
        return cls(unit, has_header=True, width=len(names), rows=[header], places=[0])

    def add(self, row: Row, place: int) -> None:
        """Append a row, unless it is blank."""
        if row:
            self.rows.append(row)
            self.places.append(place)

    def where(self, rows: Iterable[int]) -> str:
        """Name rows as the user's editor does, with runs shortened: "lines 2, 7-9"."""
        places = [self.places[row] for row in rows]
        runs: list[list[int]] = []
        for place in places:
            if not runs or place > runs[-1][-1] + 1:
                runs.append([])
            runs[-1].append(place)
        items = []
        for run in runs[: _quote.MOST_ITEMS]:
            items.append(str(run[0]) if run[0] == run[-1] else f"{run[0]}-{run[-1]}")
        wording = _ONE_PLACE if len(places) == 1 else _MANY_PLACES
        named = say(wording[self.unit], numbers=listed(items))
        if rest := sum(len(run) for run in runs[_quote.MOST_ITEMS :]):
            return say("{places} and {rest:,} more", places=named, rest=rest)
        return named


def filled(cells: Iterable[tuple[int, Any]]) -> Row:
    """Make a row of the (position, cell) pairs whose cell holds something."""
    return {at: cell for at, cell in cells if not _is_blank(cell)}


def _is_blank(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell or cell.isspace()
    return cell is None


def as_text(cell: Any) -> str:
    """Spell a cell out. A nested one is only sketched, since it can be of any size and depth."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, np.ndarray):
        return reprlib.repr(cell[:7].tolist())
    return reprlib.repr(cell) if isinstance(cell, NESTED) else str(cell)
