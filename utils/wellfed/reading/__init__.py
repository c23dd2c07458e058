"""Read a table of texts and labels, as people really save it."""

import os
import warnings
from pathlib import Path

from datasets import Dataset

from wellfed._language import later, say, sentences
from wellfed.reading import _columns, _delimited, _examples, _formats
from wellfed.reading._table import Table

__all__ = ["read_examples"]


def read_examples(
    path: str | os.PathLike[str],
    *,
    text: str | int | None = None,
    label: str | int | None = None,
    encoding: str | None = None,
) -> Dataset:
    """Read CSV, TSV, JSON, JSON Lines, Parquet or XLSX into the columns `text` and `label`.

    `label` is a `ClassLabel` with sorted names. The columns, separator and encoding are found
    where they are plain; otherwise a `ValueError` says what to pass. `text` and `label` take a
    column's name, or its position from 0. Text is never altered, and a warning tells of the rows
    that are left out. The limit is 500 MB.

    >>> _ = Path("reviews.csv").write_text("Review;Stars\\nNA;10\\nPoor;2.0\\n", encoding="utf-16")
    >>> examples = read_examples("reviews.csv")
    >>> examples[:], examples.features["label"].names
    ({'text': ['NA', 'Poor'], 'label': [1, 0]}, ['2', '10'])
    """
    file = Path(path).expanduser()
    wanted = {"text": text, "label": label}
    if not all(isinstance(name, str | int | None) for name in wanted.values()):
        message = later("text= and label= each take one column: a name, or a position from 0.")
        raise ValueError(say(message))
    if not file.is_file():
        message = later(
            "There is no file at {path}. Give the path of one table on this machine; "
            "in Colab, upload it first."
        )
        raise FileNotFoundError(say(message, path=file.absolute()))
    notes: list[str] = []
    try:
        table = _formats.read(file, encoding, wanted, notes)
        start, text_at, label_at = _locate(table, wanted, notes)
        examples = _examples.collect(table, start, text_at, label_at, notes)
    except ValueError as error:
        problem = say("Cannot read {file}: {reason}", file=file.name, reason=error)
        raise ValueError(sentences(problem, *notes)) from None
    if notes:
        warnings.warn(say("{file}: {notes}", file=file.name, notes=sentences(*notes)), stacklevel=2)
    return examples


def _locate(table: Table, wanted: _columns.Wanted, notes: list[str]) -> tuple[int, int, int]:
    """Return the first row of examples, the column of texts and the column of labels."""
    if not table.rows:
        raise ValueError(say("every cell is empty. Save or download it again."))
    header = 0 if table.has_header else _columns.named_header(table.rows, wanted)
    top = _columns.first_full_row(table.rows) if header is None else header
    if table.separator:
        _delimited.align_header(table, top)
    text, label = _columns.choose(table, top, wanted, notes)

    start = top + 1
    if header is None and _columns.is_example(table, top, text, label):
        start = top
    elif header is None:
        place = table.where([top])
        notes.append(say("It took {place} for the header.", place=place))
    if top:
        places = table.where(range(top))
        notes.append(say("Left out {places}: above the table.", places=places))
    if table.separator:
        _delimited.require_unsplit_rows(table, top, text, label)
        _delimited.require_unmerged_rows(table, top, start, label)
        _delimited.note_uneven_rows(table, top, text, label, notes)
    return start, text, label
