"""Tell a file's format by its first bytes, since extensions are often wrong, and read it."""

import re
import zipfile
import zlib
from pathlib import Path

from pyarrow import ArrowException

from wellfed._language import later, say
from wellfed.reading import _columns, _delimited, _encoding, _json, _limits, _parquet, _workbook
from wellfed.reading._table import Table

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": later("it is an old .xls workbook, or has a password. {save_as}"),
    b"\x1f\x8b": later("it is compressed. Unpack it first."),
    b"%PDF": later("it is a PDF. {save_as}"),
    b"version https://git-lfs": later(
        "it is a Git LFS pointer. Run `git lfs pull` to get the data."
    ),
}
# What zipfile, openpyxl and pyarrow raise for a file that is not what it starts like.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ArrowException,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    SyntaxError,
    TypeError,
)
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')


def read(path: Path, encoding: str | None, wanted: _columns.Wanted, notes: list[str]) -> Table:
    _limits.require_small(path.stat().st_size)
    with path.open("rb") as file:
        start = file.read(32)
    save_as = say("Save the table as CSV, TSV, JSON, JSON Lines, Parquet or XLSX.")
    for mark, reason in _OTHER_FORMATS.items():
        if start.startswith(mark):
            raise ValueError(say(reason, save_as=save_as))
    try:
        if start.startswith(b"PAR1"):
            return _parquet.read(path)
        if start.startswith(b"PK\x03\x04"):
            return _workbook.read(path, wanted, notes)
    except _DAMAGE as error:
        message = later("it is damaged, or an archive to unpack. {save_as}")
        raise ValueError(say(message, save_as=save_as)) from error

    text = _encoding.decode(path.read_bytes(), encoding, notes)
    if not text or text.isspace():
        raise ValueError(say("it is empty. Save or download it again."))
    if "json" in path.suffix.lower() or _JSON_START.match(text):
        return _json.read(text)
    return _delimited.read(text, wanted)
