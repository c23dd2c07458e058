"""Read JSON and JSON Lines. pandas would name no line in an error, and would respell numbers."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from wellfed._language import later, say
from wellfed.reading import _quote
from wellfed.reading._table import Table, filled

_BETWEEN_RECORDS = re.compile(r"[\s,\ufeff]*")
_CONSTANTS = {"NaN": None, "Infinity": "inf", "-Infinity": "-inf"}


def read(text: str) -> Table:
    values, lines = _values(text.replace("\r\n", "\n").replace("\r", "\n"))
    if len(values) == 1:
        records = _records(values[0])
    elif all(map(_is_list_of_records, values)):
        records = [record for value in values for record in value]
    else:
        return _table(values, lines, "line")
    return _table(records, range(1, len(records) + 1), "record")


def _values(text: str) -> tuple[list[Any], list[int]]:
    """Return the outermost values, and the line on which each starts."""
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=_CONSTANTS.get)
    values, lines = [], []
    line, start, end = 1, 0, 0
    while (gap := _BETWEEN_RECORDS.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            message = later(
                "line {line} is not valid JSON at character {column} ({reason}). "
                "Mend it, or the line above. JSON has double quotes, no comments, and no comma "
                "after a last item."
            )
            raise ValueError(
                say(message, line=error.lineno, column=error.colno, reason=error.msg)
            ) from None
        except RecursionError:
            message = later(
                "the JSON that starts on line {line} is nested too deeply. Save flat records, "
                'like {{"text": "...", "label": "..."}}.'
            )
            raise ValueError(say(message, line=line)) from None
        values.append(value)
        lines.append(line)
    return values, lines


def _is_list_of_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _records(value: Any) -> list[Any]:
    """Return the rows of one JSON value, in any of the layouts that pandas writes."""
    if isinstance(value, list):
        return value
    if not isinstance(value, dict) or not value:
        return [value]
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return [value["columns"], *value["data"]]
    tables = [name for name, part in value.items() if _is_list_of_records(part)]
    if len(tables) > 1:
        names = _quote.some([_quote.short(name) for name in tables])
        message = later("it holds the tables {names}. Save each in a file of its own.")
        raise ValueError(say(message, names=names))
    if tables:
        return value[tables[0]]
    if all(isinstance(part, dict) for part in value.values()):
        is_by_row = all(name.isdigit() for name in value)
        return list(value.values()) if is_by_row else _from_keyed_columns(value)
    if all(isinstance(part, list) and part for part in value.values()):
        return _from_listed_columns(value)
    return [value]


def _from_keyed_columns(columns: dict[str, dict[str, Any]]) -> list[Any]:
    records: dict[str, dict[str, Any]] = defaultdict(dict)
    for name, column in columns.items():
        for index, cell in column.items():
            records[index][name] = cell
    return list(records.values())


def _from_listed_columns(columns: dict[str, list[Any]]) -> list[Any]:
    sizes = sorted({len(column) for column in columns.values()})
    if len(sizes) > 1:
        counts = _quote.some([str(size) for size in sizes])
        message = later("its lists have [{counts}] items. Give each text one label.")
        raise ValueError(say(message, counts=counts))
    rows = zip(*columns.values(), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _table(records: list[Any], places: Sequence[int], unit: str) -> Table:
    if records and all(isinstance(record, list) for record in records):
        table = Table(unit, width=max(map(len, records)))
        for place, record in zip(places, records, strict=True):
            table.add(filled(enumerate(record)), place)
        return table

    for place, record in zip(places, records, strict=True):
        if not isinstance(record, dict):
            where = Table(unit, places=[place]).where([0])
            message = later('{place} is not like {{"text": "...", "label": "..."}}.')
            raise ValueError(say(message, place=where))
    names, positions = _columns(records)
    table = Table.with_header(names, unit)
    for place, record in zip(places, records, strict=True):
        table.add(filled((positions[key], cell) for key, cell in record.items()), place)
        record.clear()  # So that the file is not held twice over.
    return table


def _columns(records: list[dict[str, Any]]) -> tuple[list[str], dict[str, int]]:
    """Return the columns' names, and each key's column.

    "text" and "Text" share a column, unless a record has both.
    """
    keys = dict.fromkeys(key for record in records for key in record)
    folded = {key: key.strip().casefold() for key in keys}
    first: dict[str, str] = {}
    for key, name in folded.items():
        first.setdefault(name, key)
    clashing = _clashing_keys(records, folded) if len(first) < len(folded) else set()

    names: list[str] = []
    positions: dict[str, int] = {}
    for key, name in folded.items():
        if key == first[name] or key in clashing:
            positions[key] = len(names)
            names.append(key)
        else:
            positions[key] = positions[first[name]]
    return names, positions


def _clashing_keys(records: list[dict[str, Any]], folded: dict[str, str]) -> set[str]:
    """Return the keys that have a value in the same record as another spelling of themselves."""
    clashing = set()
    for record in records:
        spellings: dict[str, str] = {}
        for key, cell in record.items():
            if cell is not None and spellings.setdefault(folded[key], key) != key:
                clashing |= {key, spellings[folded[key]]}
    return clashing
