"""Read CSV and its relatives, and refuse a file whose rows have come apart or run together."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from typing import Any

from wellfed._language import later, say
from wellfed.reading import _columns, _quote
from wellfed.reading._table import Table, filled

MOST_CELLS_IN_A_ROW = 100_000
_SEPARATORS = "\t;,|，；"
_LINE_END = re.compile(r"\r\n?|\n")
_QUOTE_FIX = later(
    'Quote the whole text, with no space outside, and double inner quotes: "a ""b"" c".'
)


class _OpenQuote(ValueError):
    """A quote opens a cell, and does not close with it."""


def read(text: str, wanted: _columns.Wanted) -> Table:
    limit = csv.field_size_limit(max(len(text), csv.field_size_limit()))
    try:
        separator, is_spaced = _layout(text[:500_000], wanted)
        try:
            return _parse(text, separator, skipinitialspace=is_spaced)
        except _OpenQuote:
            if not _is_unquoted(text, separator):
                raise
        return _parse(text, separator, skipinitialspace=is_spaced, quoting=csv.QUOTE_NONE)
    finally:
        csv.field_size_limit(limit)


def _lines(text: str) -> io.TextIOWrapper:
    # StringIO would take four bytes for each character.
    return io.TextIOWrapper(io.BytesIO(text.encode("utf-8")), "utf-8", newline="")


def _layout(start: str, wanted: _columns.Wanted) -> tuple[str, bool]:
    """Return the separator, and whether a space follows it.

    It is the one that shows a header, or else the one that gives the most even rows. csv.Sniffer
    fails on a title above the table, and can take a letter for the separator.
    """
    best, best_merit = (_SEPARATORS[0], False), (False, 0)
    for separator in _SEPARATORS:
        reader = csv.reader(_lines(start), delimiter=separator)
        head = list(islice(filter(None, reader), _columns.HEAD))
        lengths = Counter(len(cells) for cells in head if len(cells) > 1)
        if not lengths:
            continue
        rows = [filled(enumerate(cells[:MOST_CELLS_IN_A_ROW])) for cells in head]
        header = _columns.named_header(rows, wanted)
        merit = (header is not None, max(lengths.values()))
        if merit > best_merit:
            top = _columns.first_full_row(rows) if header is None else header
            is_spaced = all(cell.startswith(" ") for cell in head[top][1:])
            best, best_merit = (separator, is_spaced), merit
    return best


def _parse(text: str, separator: str, **dialect: Any) -> Table:
    # pandas pads every row to the longest, and its fast engine merges rows without a word.
    reader = csv.reader(_lines(text), delimiter=separator, strict=True, **dialect)
    table = Table("line", separator=separator)
    line = 1
    try:
        for cells in reader:
            if len(cells) > MOST_CELLS_IN_A_ROW:
                _require_narrow(cells, line)
            row = {at: cell for at, cell in enumerate(cells) if cell and not cell.isspace()}
            if row:
                table.add(row, line)
                table.lengths.append(len(cells))
            line = reader.line_num + 1
    except csv.Error:
        message = later("line {line} opens a quote that does not close with its cell. {fix}")
        raise _OpenQuote(say(message, line=line, fix=say(_QUOTE_FIX))) from None
    table.width = max(table.lengths, default=0)
    return table


def _require_narrow(cells: list[str], line: int) -> None:
    count = len(cells) - cells.count("")
    if count > MOST_CELLS_IN_A_ROW:
        message = later(
            "line {line} has {count:,} cells, and the limit is {limit:,}. Put each "
            "example on a line of its own, and quote any text that holds the separator."
        )
        raise ValueError(say(message, line=line, count=count, limit=MOST_CELLS_IN_A_ROW))


def _is_unquoted(text: str, separator: str) -> bool:
    """Tell whether a file was joined with no quoting, so that its quotes are text."""
    lengths: set[int] = set()
    whole = stray = 0
    for line in filter(str.strip, _lines(text)):
        is_first_line = not lengths
        cells = line.rstrip("\r\n").split(separator)
        lengths.add(len(cells))
        for cell in cells:
            if _is_quoted(cell):
                if is_first_line or '""' in cell:
                    return False
                whole += 1
            elif cell.startswith('"'):
                stray += 1
    return len(lengths) == 1 and stray > whole


def _is_quoted(cell: str) -> bool:
    has_both_quotes = len(cell) > 1 and cell.startswith('"') and cell.endswith('"')
    return has_both_quotes and '"' not in cell[1:-1].replace('""', "")


def align_header(table: Table, top: int) -> None:
    """Move the names one place to the right where, as R writes it, the index has no name."""
    names = table.rows[top]
    below = table.rows[top + 1 : top + 1 + _columns.HEAD]
    last = table.width - 1
    if table.lengths[top] > last or len(below) <= 2:
        return
    first = {0: names.get(0)}
    first_is_named = _columns.matches(first, "text") or _columns.matches(first, "label")
    numbers = {row[0] for row in below if row.get(0, "").isdigit() and last in row}
    if first_is_named and len(numbers) == len(below):
        table.rows[top] = {at + 1: name for at, name in names.items()}
        table.lengths[top] += 1


def require_unsplit_rows(table: Table, top: int, text: int, label: int) -> None:
    """Raise at the first row that a stray separator has split."""
    width = table.lengths[top]
    below = range(top + 1, len(table.rows))
    too_long = [at for at in below if table.lengths[at] > width]
    if not too_long:
        return
    counts = Counter(row.get(label) for row in table.rows[top:])
    are_few = len(too_long) < len(below) / 2
    for at in too_long:
        row = table.rows[at]
        last_filled = max(row)
        # An empty last cell hides a split, which then shows in the label or after the text.
        has_lone_label = label in row and counts[row[label]] == 1
        has_moved = has_lone_label or label < text < last_filled
        if last_filled >= width or (are_few and has_moved):
            line, count, separator = table.places[at], table.lengths[at], table.separator
            fix = say(_QUOTE_FIX)
            message = later(
                "line {line} has {count} cells, and the top row has {width}. Does its text hold "
                "{separator!r}? {fix}"
            )
            raise ValueError(
                say(message, line=line, count=count, width=width, separator=separator, fix=fix)
            )


def note_uneven_rows(table: Table, top: int, text: int, label: int, notes: list[str]) -> None:
    """Point to the rows that may be split, where their number of cells is the only sign."""
    if doubtful := _uneven_rows(table, top, text, label):
        places, first = table.where(doubtful), table.rows[doubtful[0]]
        first_text, first_label = _quote.short(first[text]), _quote.short(first[label])
        message = later(
            "Check {places}: kept, but the lines differ in their number of cells, as happens when "
            "a text holds an unquoted separator or line break. The first was read as the text "
            "{text} with the label {label}."
        )
        notes.append(say(message, places=places, text=first_text, label=first_label))


def _uneven_rows(table: Table, top: int, text: int, label: int) -> list[int]:
    rows, width = table.rows, table.lengths[top]
    # A row that lacks its text or its label is left out, with a note of its own.
    below = [at for at in range(top + 1, len(rows)) if text in rows[at] and label in rows[at]]
    lengths = Counter(table.lengths[at] for at in below)
    if set(lengths) <= {width}:
        return []
    if len(lengths) > 1:
        expected = min(width, max(lengths, key=lengths.__getitem__))
        return [at for at in below if table.lengths[at] != expected]
    # Some programs end every row with a separator. That is plain if no cell can have moved.
    counts = Counter(rows[at][label] for at in below)
    return [at for at in below if max(rows[at]) > max(text, label) or counts[rows[at][label]] == 1]


def require_unmerged_rows(table: Table, top: int, start: int, label: int) -> None:
    """Raise at the first row in which stray quotes have joined several."""
    width, separator = table.lengths[top], table.separator
    if label >= width:
        return
    known = {row[label].strip() for row in table.rows[start:] if label in row}

    def looks_like_a_row(line: str) -> bool:
        cells = line.split(separator)
        if len(cells) < width:
            return False
        return cells[label].strip() in known or cells[label - width].strip() in known

    for at in range(start, len(table.rows)):
        line = table.places[at]
        if at + 1 < len(table.rows) and table.places[at + 1] == line + 1:
            continue
        row, length = table.rows[at], min(width, table.lengths[at])
        joined = separator.join(row.get(column, "") for column in range(length))
        if joined.count(separator) < width - 1:
            continue
        joined += separator * (width - length)
        lines = [part for part in _LINE_END.split(joined) if part.strip()]
        count = len(lines)
        if count > 1 and all(map(looks_like_a_row, lines)):
            message = later(
                "a quote on line {line} joins {count} lines that each look like a row. "
                "{fix} If they are one text, save the table as XLSX or JSON Lines."
            )
            raise ValueError(say(message, line=line, count=count, fix=say(_QUOTE_FIX)))
