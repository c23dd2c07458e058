"""Cut batches into rows, and hash each without its padding."""

import math
import pickle
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from wellfed._language import later, listed, say

from . import _packs as packs
from ._fields import (
    Column,
    Fields,
    NotABatch,
    Path,
    classes_of,
    column,
    is_array,
    is_many,
    last_name,
    name_of,
    plain,
    take_apart,
)
from ._layout import Layout, find_layout
from ._values import IGNORED

_MOST_TOKENS = 100_000


@dataclass
class Rows:
    """One number for each row in every list, and the fields that they were made from."""

    ids: list[int]
    inputs: list[int]
    lengths: list[int]
    labels: list[int]  # all 0 if the batch has none
    label_widths: list[int]
    unmasked: list[int]  # the inputs with the labels written back, if those might be hidden tokens
    packs: list[int]  # how many rows each pack held, if the batch is packed
    classes: list[Any] | None  # the labels' values, if each is one class
    fields: Fields
    layout: Layout


@dataclass
class Reader:
    """Reads the batches of both pipelines, and remembers their form, so that it reads all alike."""

    key: Callable[[Any], Any] | None
    told: list[Any] | None
    loose: set[Path] = field(default_factory=set)  # fields that have no item for each row
    _layouts: dict[Any, Layout] = field(default_factory=dict)
    _holds_fields: dict[Path, bool] = field(default_factory=dict)
    _time_first: set[Path] = field(default_factory=set)
    _bounds: Path | None = None
    _under_labels: Counter[int] = field(default_factory=Counter)

    @property
    def saw_masking(self) -> bool:
        """Whether one token stood for most of the labelled ones, as in a masked language model."""
        return 2 * max(self._under_labels.values(), default=0) > self._under_labels.total()

    def read(self, batch: Any, keras: bool) -> Rows | None:
        """Return the rows of a batch, or None if it has none."""
        fields, singles = take_apart(batch, self._holds_fields)
        if fields and not any(map(len, fields.values())):
            return None
        pack_sizes: list[int] = []
        if self.key is None:
            fields, pack_sizes = packs.cut_packs(fields) or (self._rows_first(fields), [])
        form = (tuple(fields), tuple(singles))
        if form not in self._layouts:
            self._layouts[form] = find_layout(fields, singles, self.told, keras)
        layout = self._layouts[form]

        keys = None if self.key is None else _keys(self.key(batch), fields)
        if keys is not None:
            self.loose.update(path for path in fields if len(fields[path]) != len(keys))
        if self.loose:
            fields = {path: value for path, value in fields.items() if path not in self.loose}
        count = _common_size(fields) if keys is None else len(keys)
        if not count:
            return None

        zeros = [0] * count
        inputs, lengths = _hash_inputs(fields, layout)
        inputs = inputs or zeros
        restored = self._restore(fields, layout) if keys is None else None
        targets = [fields[path] for path in layout.labels if path in fields]
        labels = _hash_rows([_cut(target)[0] for target in targets])
        width = sum(target[:1].size for target in targets if isinstance(target, np.ndarray))
        ids = inputs if keys is None else [hash(row) for row in _cut(keys)[0]]
        return Rows(
            ids=ids,
            inputs=inputs,
            lengths=lengths or zeros,
            labels=labels or zeros,
            label_widths=[width] * count,
            unmasked=_hash_inputs(restored, layout)[0] if restored else ids,
            packs=pack_sizes,
            classes=classes_of(targets[0]) if len(targets) == 1 else None,
            fields=fields,
            layout=layout,
        )

    def _rows_first(self, fields: Fields) -> Fields:
        """Give every field one item for each row, if the batch shows how."""
        is_known = self._bounds or self._time_first or self.loose
        if not is_known and len(set(map(len, fields.values()))) > 1:
            self.loose = packs.find_boxes(fields)
            self._time_first = packs.find_time_first(fields)
            self._bounds = None if self._time_first else packs.find_bounds(fields)
        if (
            self._bounds
            and is_array(fields.get(self._bounds), 1, "i")
            and len(fields[self._bounds])
        ):
            return packs.cut_at_bounds(fields, self._bounds)
        for path in self._time_first.intersection(fields):
            if getattr(fields[path], "ndim", 0) > 1:
                fields[path] = np.swapaxes(fields[path], 0, 1)
        return fields

    def _restore(self, fields: Fields, layout: Layout) -> Fields | None:
        """Write the labels over the tokens, as they were before a collator hid some."""
        path = next((path for path in layout.inputs if last_name(path) == "input_ids"), None)
        if path not in fields or len(layout.labels) != 1:
            return None
        tokens: Any = fields[path]
        labels: Any = fields.get(layout.labels[0])
        if not (is_array(tokens, 2, "i") and is_array(labels, 2, "i")):
            return None
        if tokens.shape != labels.shape or not (labels == IGNORED).any():
            return None
        is_labelled = labels != IGNORED
        if (mask := _mask(fields, layout, path)) is not None:
            is_labelled &= mask
        if self._under_labels.total() < _MOST_TOKENS:
            self._under_labels.update(tokens[is_labelled].tolist())
        return fields | {path: np.where(is_labelled, labels, tokens)}


def _keys(keys: Any, fields: Fields) -> Column:
    keys = plain(keys)
    sizes = {name_of(path): len(value) for path, value in fields.items()}
    if not is_many(keys) or len(keys) not in sizes.values():
        message = later("key must return one id for each row. The fields' sizes are {sizes}.")
        raise ValueError(say(message, sizes=sizes))
    return column(keys)


def _common_size(fields: Fields) -> int:
    different = set(map(len, fields.values()))
    if len(different) > 1:
        each = [
            say("{field} has {size}", field=name_of(path), size=len(value))
            for path, value in fields.items()
        ]
        raise NotABatch("sizes", sizes=listed(each))
    return max(different, default=0)


def _hash_inputs(fields: Fields, layout: Layout) -> tuple[list[int], list[int]]:
    """Return each row's hash and its length."""
    paths = [path for path in layout.inputs if path in fields]
    cut = [_cut(fields[path], _mask(fields, layout, path)) for path in paths]
    lengths = zip(*[lengths for _, lengths in cut], strict=True)
    return _hash_rows([rows for rows, _ in cut]), list(map(sum, lengths))


def _hash_rows(columns: list[list[bytes]]) -> list[int]:
    return list(map(hash, zip(*columns, strict=True)))


def _mask(fields: Fields, layout: Layout, path: Path) -> np.ndarray | None:
    mask: Any = fields.get(layout.masks[path]) if path in layout.masks else None
    fits = is_array(mask, 2) and mask.shape == getattr(fields[path], "shape", ())[:2]
    return mask != 0 if fits else None


def _cut(values: Column, mask: np.ndarray | None = None) -> tuple[list[bytes], list[int]]:
    """Return each row's bytes and its length, both without padding."""
    if isinstance(values, list):
        lengths = [len(x) if is_many(x) or isinstance(x, str | bytes) else 1 for x in values]
        return [_bytes(row) for row in values], lengths
    if mask is not None:
        rows = [row[kept].tobytes().rstrip(b"\0") for row, kept in zip(values, mask, strict=True)]
        return rows, mask.sum(axis=1).tolist()
    data, size = values.tobytes(), values[:1].nbytes
    rows = [data[row * size : (row + 1) * size].rstrip(b"\0") for row in range(len(values))]
    if values.ndim == 1 or not size:
        return rows, [1] * len(rows)
    step = size // values.shape[1]
    return rows, [math.ceil(len(row) / step) for row in rows]


def _bytes(row: Any) -> bytes:
    row = plain(row)
    if isinstance(row, str):
        return row.encode("utf-8", "surrogatepass")
    if isinstance(row, bytes):
        return row
    if isinstance(row, Mapping):
        return b"\0".join(_bytes(row[name]) for name in sorted(row, key=str))
    fits_numpy = isinstance(row, float) or (isinstance(row, int) and -(2**63) <= row < 2**64)
    if not is_many(row) and not fits_numpy:
        try:
            return pickle.dumps(row)
        except Exception as error:
            raise NotABatch("no hash", type=type(row).__name__) from error
    if is_array(row, 2):
        return row.tobytes().rstrip(b"\0")  # as it would be in a stack of such rows
    values = column(row if is_many(row) else [row])
    data = b"\0".join(map(_bytes, values)) if isinstance(values, list) else values.tobytes()
    return data.rstrip(b"\0")
