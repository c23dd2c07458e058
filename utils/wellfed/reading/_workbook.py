"""Read an XLSX workbook, one stored cell at a time."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from openpyxl import load_workbook
from openpyxl.worksheet._reader import WorkSheetParser

from wellfed._language import later, say
from wellfed.reading import _columns, _limits, _quote
from wellfed.reading._table import Table, filled

TAG_ALLOWANCE = 500_000
# Excel stores a carriage return as _x000D_, and openpyxl leaves it so.
_ESCAPE = re.compile("_x(00[01][0-9A-F])_")


def read(path: Path, wanted: _columns.Wanted, notes: list[str]) -> Table:
    """Return the first sheet with rows under a header, or else the fullest; visible ones first."""
    _require_small_archive(path)
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # They are about styles.
        try:
            book = load_workbook(file, read_only=True, data_only=True, keep_links=False)
            sheets = _filled_sheets(book)
        except _limits.TooLarge:
            raise
        except ValueError as error:  # openpyxl's own message can quote a cell of any length.
            message = later("it is damaged. Open it in a spreadsheet, and save it.")
            raise ValueError(say(message)) from error
    if not sheets:
        raise ValueError(say("every sheet is empty. Save or download it again."))

    def merit(sheet: Any) -> tuple[bool, bool, int]:
        rows = sheets[sheet].rows
        header = _columns.named_header(rows, wanted)
        is_table = header is not None and header + 1 < len(rows)
        cells = 0 if is_table else sum(map(len, rows))
        return is_table, sheet.sheet_state == "visible", cells

    chosen = max(sheets, key=merit)
    if len(sheets) > 1:
        name = _quote.short(chosen.title)
        others = _quote.some([_quote.short(sheet.title) for sheet in sheets if sheet is not chosen])
        message = later("It read the sheet {name}, and left out {others}.")
        notes.append(say(message, name=name, others=others))
    return sheets[chosen]


def _require_small_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        _limits.require_small(sum(part.file_size for part in archive.infolist()))
        tags = 0
        for part in archive.infolist():
            with archive.open(part) as content:
                while block := content.read(2**20):
                    tags += block.count(b"<")
    _limits.require_in_proportion(tags, TAG_ALLOWANCE, path.stat().st_size)


def _filled_sheets(book: Any) -> dict[Any, Table]:
    # A workbook stores a string once, however many cells use it. So does this cache.
    unescape = cache(_unescape)
    sheets = {}
    size = 0
    for sheet in book.worksheets:
        table = Table("row")
        for number, cells in _stored_rows(book, sheet):
            row = {}
            for cell in cells:
                if cell["value"] is not None and cell["data_type"] != "e":  # "e" is an error.
                    text = _spell(cell["value"])
                    size += len(text.encode("utf-8"))
                    _limits.require_small(size)
                    row[cell["column"] - 1] = unescape(text) if "_x00" in text else text
                    table.width = max(table.width, cell["column"])
            table.add(filled(row.items()), number)
        if table.rows:
            sheets[sheet] = table
    return sheets


def _stored_rows(book: Any, sheet: Any) -> Iterator[tuple[int, list[dict[str, Any]]]]:
    # iter_rows, and so pandas, fills in every gap: 17 billion cells for one in the far corner.
    # The parser beneath it gives just what the file holds.
    with sheet._get_source() as source:
        parser = WorkSheetParser(
            source,
            sheet._shared_strings,
            data_only=True,
            epoch=book.epoch,
            date_formats=book._date_formats,
            timedelta_formats=book._timedelta_formats,
        )
        for row in parser.parse():
            parser.row_dimensions.clear()
            yield row


def _spell(value: Any) -> str:
    is_whole = isinstance(value, float) and value.is_integer()
    return str(int(value) if is_whole else value)


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), text)
