"""Read Parquet, after measuring it: a few kilobytes can stand for gigabytes."""

from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import compute, parquet

from wellfed._language import later, say
from wellfed.reading import _limits, _quote
from wellfed.reading._table import Table, filled

VALUE_ALLOWANCE = 2_000_000
_BYTES_PER_VALUE = {"BOOLEAN": 1, "INT32": 4, "FLOAT": 4, "INT64": 8, "DOUBLE": 8, "INT96": 12}


def read(path: Path) -> Table:
    _require_small_content(path)
    with parquet.ParquetFile(path) as file:
        content = file.read()
    table = Table.with_header(content.column_names, "row")
    frame = content.to_pandas(ignore_metadata=True, integer_object_nulls=True)
    cells = frame.to_numpy(dtype=object, copy=True)
    cells[frame.isna().to_numpy(dtype=bool)] = None
    for place, row in enumerate(cells, start=1):
        table.add(filled(enumerate(row.tolist())), place)
    return table


def _require_small_content(path: Path) -> None:
    """A chunk is one column of one group of rows. The footer describes each."""
    footer = parquet.read_metadata(path)
    chunks = {
        (group, column): footer.row_group(group).column(column)
        for group in range(footer.num_row_groups)
        for column in range(footer.num_columns)
    }
    _limits.require_small(sum(chunk.total_uncompressed_size for chunk in chunks.values()))

    size = 0
    for (_, column), chunk in chunks.items():
        if chunk.physical_type == "FIXED_LEN_BYTE_ARRAY":
            size += chunk.num_values * footer.schema.column(column).length
        else:
            size += chunk.num_values * _BYTES_PER_VALUE.get(chunk.physical_type, 0)
    _limits.require_small(size)
    values = sum(chunk.num_values for chunk in chunks.values())
    _limits.require_in_proportion(values, VALUE_ALLOWANCE, path.stat().st_size)

    every_column = list(range(footer.num_columns))
    with (
        parquet.ParquetFile(path, metadata=footer) as as_strings,
        parquet.ParquetFile(path, metadata=footer, read_dictionary=every_column) as as_codes,
    ):
        for (group, column), chunk in chunks.items():
            if chunk.physical_type != "BYTE_ARRAY":
                continue
            # pyarrow cannot hand these two over as a dictionary's codes.
            is_json = footer.schema.column(column).logical_type.type == "JSON"
            if is_json or "DELTA_BYTE_ARRAY" in chunk.encodings:
                size += _size_in_batches(as_strings, group, column)
            elif chunk.has_dictionary_page:
                codes = as_codes.reader.read_row_group(group, column_indices=[column])
                size += sum(map(_size_of_codes, codes.column(0).chunks))
            else:
                size += chunk.total_uncompressed_size
            _limits.require_small(size)


def _size_of_codes(array: Any) -> int:
    """Add up the strings that a dictionary's codes stand for, without writing them out."""
    if isinstance(array, pa.DictionaryArray):
        lengths = compute.binary_length(array.dictionary)
        return compute.sum(lengths.take(array.indices)).as_py() or 0
    if isinstance(array, pa.StructArray):
        return sum(map(_size_of_codes, array.flatten()))
    if isinstance(array, pa.ExtensionArray):
        return _size_of_codes(array.storage)
    if pa.types.is_nested(array.type):
        return _size_of_codes(array.values)
    return array.nbytes


def _size_in_batches(file: Any, group: int, column: int) -> int:
    """Add up a chunk's strings a few rows at a time. None is longer than the chunk itself."""
    chunk = file.metadata.row_group(group).column(column)
    longest = max(1, chunk.total_uncompressed_size)
    is_list = file.schema.column(column).max_repetition_level > 0
    if is_list and chunk.num_values * longest > _limits.LIMIT:
        name = _quote.short(chunk.path_in_schema)
        message = later(
            "the lists in {name} are packed so that their size cannot be told before they "
            "are read. Save the table without that column."
        )
        raise ValueError(say(message, name=name))
    rows = min(100, max(1, _limits.LIMIT // longest))
    size = 0
    for batch in file.reader.iter_batches(rows, [group], column_indices=[column]):
        size += batch.nbytes
        _limits.require_small(size)
    return size
