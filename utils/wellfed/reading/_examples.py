"""Turn a table's two columns into a dataset, leaving out the rows that are not examples."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from datasets import ClassLabel, Dataset, Features, Value

from wellfed._language import later, say
from wellfed.reading import _columns, _labels, _quote
from wellfed.reading._table import NESTED, Table, as_text

_TOTAL = re.compile(r"(?i)((grand )?totals?|sum|count|合计|总计|合計|總計)\s*[:：]?")
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
_LEFT_OUT = {
    "no-text": later("Left out {places}: no text."),
    "half-character": later("Left out {places}: half of a character, which is not valid Unicode."),
    "no-label": later("Left out {places}: no label."),
    "header-again": later("Left out {places}: the header again."),
    "total": later("Left out {places}: a total."),
    "header": later("Left out {places}: a header."),
    "odd-label": later(
        "Left out {places}: a lone label, a word among numbers or a number among words."
    ),
}
_NOT_ONE_VALUE = {
    "text": later(
        "the text in {place} is not one value: {start}. Give each row one text, or pass text= "
        "another column."
    ),
    "label": later(
        "the label in {place} is not one value: {start}. Give each row one label, or pass "
        "label= another column."
    ),
}


@dataclass
class _Rows:
    """Every row's text and label, and which rows are still kept."""

    table: Table
    texts: list[str]
    labels: list[str]
    kept: list[int]
    notes: list[str]

    def leave_out(self, reason: str, rows: list[int]) -> None:
        if rows:
            self.notes.append(say(_LEFT_OUT[reason], places=self.table.where(rows)))
            gone = set(rows)
            self.kept = [row for row in self.kept if row not in gone]

    def kept_labels(self) -> list[str]:
        return [self.labels[row] for row in self.kept]

    def labelled(self, spellings: set[str]) -> list[int]:
        if not spellings:
            return []
        return [row for row in self.kept if self.labels[row] in spellings]


def collect(table: Table, start: int, text: int, label: int, notes: list[str]) -> Dataset:
    texts = _strings(table, text, "text")
    labels = _strings(table, label, "label")
    rows = _Rows(table, texts, labels, list(range(start, len(texts))), notes)

    rows.leave_out("no-text", [row for row in rows.kept if not texts[row]])
    if not table.separator:  # Only JSON's escapes can spell these.
        rows.leave_out("half-character", _with_half_a_character(rows))
    rows.leave_out("no-label", rows.labelled(_labels.missing(set(rows.kept_labels()))))
    if start and not table.has_header:
        rows.leave_out("header-again", _copies_of(rows, start - 1))
    _judge_lone_labels(rows)
    if not rows.kept:
        message = later("no row has both a text and a label. Check the file, text= and label=.")
        raise ValueError(say(message))

    labels = rows.kept_labels()
    names, ids = _labels.classes(Counter(labels))
    return Dataset.from_dict(
        {"text": [texts[row] for row in rows.kept], "label": [ids[one] for one in labels]},
        features=Features(text=Value("string"), label=ClassLabel(names=names)),
    )


def _strings(table: Table, column: int, role: str) -> list[str]:
    cells = [row.get(column, "") for row in table.rows]
    for row, cell in enumerate(cells):
        if not isinstance(cell, str):
            cells[row] = _one_value(table, row, cell, role)
    return cells


def _one_value(table: Table, row: int, cell: Any, role: str) -> str:
    if isinstance(cell, list | np.ndarray) and len(cell) <= 1:
        cell = cell[0] if len(cell) else None
    if isinstance(cell, NESTED):
        place, start = table.where([row]), as_text(cell)[:40]
        raise ValueError(say(_NOT_ONE_VALUE[role], place=place, start=start))
    text = "" if pd.isna(cell) else str(cell)
    return "" if text.isspace() else text


def _with_half_a_character(rows: _Rows) -> list[int]:
    def is_cut(text: str) -> bool:
        return not text.isascii() and bool(_HALF_CHARACTER.search(text))

    return [row for row in rows.kept if is_cut(rows.texts[row]) or is_cut(rows.labels[row])]


def _copies_of(rows: _Rows, header: int) -> list[int]:
    text, label = _labels.key(rows.texts[header]), _labels.key(rows.labels[header])
    spellings = {one for one in set(rows.kept_labels()) if _labels.key(one) == label}
    return [row for row in rows.labelled(spellings) if _labels.key(rows.texts[row]) == text]


def _judge_lone_labels(rows: _Rows) -> None:
    """A label that only one row has may belong to a total, a header, a footer or a slip."""
    labels = rows.kept_labels()
    names, ids = _labels.classes(Counter(labels))
    sizes = Counter(ids[label] for label in labels)
    lone = {label for label in ids if sizes[ids[label]] == 1}
    common = [names[class_id] for class_id, size in sizes.items() if size > 1]

    totals = [row for row in rows.labelled(lone) if _TOTAL.fullmatch(rows.texts[row].strip())]
    rows.leave_out("total", totals)
    rows.leave_out("header", [row for row in rows.labelled(lone)[:3] if _is_header(rows, row)])

    words = [name for name in common if not _labels.is_number(name)]
    if 0 < len(words) < len(common):
        word = _quote.short(words[0])
        message = later("Check the labels: some are numbers, and some are not, such as {word}.")
        rows.notes.append(say(message, word=word))
    elif common:
        are_numbers = not words
        odd = {label for label in lone if _labels.is_number(names[ids[label]]) != are_numbers}
        rows.leave_out("odd-label", rows.labelled(odd))

    doubtful = rows.labelled(lone)
    # In a tiny table any label can be lone, but one that starts with a space is a text's tail.
    has_a_tail = any(rows.labels[row].startswith(" ") for row in doubtful)
    if has_a_tail or len(doubtful) >= 5 or (doubtful and max(sizes.values()) >= 3):
        places, label = rows.table.where(doubtful), _quote.short(rows.labels[doubtful[0]])
        message = later("Check {places}: kept, but no other row has the label, such as {label}.")
        rows.notes.append(say(message, places=places, label=label))


def _is_header(rows: _Rows, row: int) -> bool:
    cells = {0: rows.texts[row], 1: rows.labels[row]}
    if not _columns.named_pair(cells, {"text": None, "label": None}):
        return False
    if not _columns.matches({1: rows.labels[row]}, "label"):
        place = rows.table.where([row])
        message = later(
            "{place} is a second header, with the columns in another order. Put all the rows in "
            "one order."
        )
        raise ValueError(say(message, place=place))
    return True
