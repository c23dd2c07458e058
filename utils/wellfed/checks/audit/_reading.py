"""Read one epoch of a pipeline, and say why if that is the last one worth reading."""

from array import array
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from tqdm import tqdm

from wellfed._language import later, say

from ..report import Finding
from . import _faults as faults
from ._epoch import Epoch
from ._fields import NotABatch, Path
from ._layout import Layout
from ._rows import Reader
from ._source import Source
from ._values import Values

_KEPT = ("ids", "inputs", "lengths", "labels", "label_widths", "unmasked", "packs")
_MOST_CLASS_NAMES = 10_000


def open_epoch(name: str, pipeline: Any, index: int) -> Any:
    """Return the batches of the epoch with this index, which counts from 0."""
    is_function = callable(pipeline) and not isinstance(pipeline, Iterable)
    batches = pipeline(index) if is_function else pipeline
    if _is_pipeline(batches):
        return batches
    if is_function:
        message = later(
            "{name} returned a {type}, not a pipeline. "
            "Give a tf.data.Dataset, a DataLoader, or a list of batches."
        )
    else:
        message = later(
            "{name} is a {type}, not a pipeline. "
            "Give a tf.data.Dataset, a DataLoader, or a list of batches."
        )
    raise TypeError(say(message, name=name, type=type(batches).__name__))


def _is_pipeline(batches: Any) -> bool:
    # Arrays are data, not batches: also as (x, y), which Keras takes for validation.
    parts = batches if isinstance(batches, tuple) and len(batches) == 2 else [batches]
    if isinstance(batches, str | Mapping) or all(hasattr(part, "ndim") for part in parts):
        return False
    return isinstance(batches, Iterable) or hasattr(batches, "__getitem__")


def read_epoch(
    source: Source, number: int, batches: Any, reader: Reader, max_batches: int, progress: tqdm
) -> tuple[Epoch, Finding | None]:
    """Return what was read of one epoch, and the reason to read no more, if there is one."""
    kept = {field: array("q") for field in _KEPT}
    sizes = array("q")
    classes: dict[int, Any] | None = {}
    values: dict[Path, Values] = {}
    name, layout, stop = source.name, None, None
    for index, batch in enumerate(_with_hooks(batches)):
        if index == max_batches:
            stop = _endless(source, number, batches, max_batches)
            break
        progress.update()
        if index == 0:
            source.look_at(batches, batch)
        try:
            rows = reader.read(batch, keras=source.framework == "tensorflow")
        except NotABatch as reason:
            facts = {"name": name, "epoch": number, "batch": index, **reason.facts}
            stop = faults.NOT_A_BATCH.found(evidence=reason.evidence, why=source.framework, **facts)
            break
        if rows is None:
            continue
        layout = layout or rows.layout
        for path, column in rows.fields.items():
            if path not in values:
                values[path] = Values(is_label=path in rows.layout.labels)
            values[path].add(column, position=len(kept["ids"]))
            if len(rows.layout.labels) == 1 and path in rows.layout.inputs:
                values[path].compare(column, rows.fields.get(rows.layout.labels[0]))
        sizes.append(len(rows.ids))
        for field, numbers in kept.items():
            numbers.fromlist(getattr(rows, field))
        if classes is None or rows.classes is None:
            classes = None
        elif len(classes) < _MOST_CLASS_NAMES:
            classes.update(zip(rows.labels, rows.classes, strict=True))
    if stop is None and not sizes:
        why = "first" if number == 1 else source.framework
        stop = faults.EMPTY_EPOCH.found(why=why, name=name, epoch=number)
    for figures in values.values():
        figures.flush()
    columns = {field: np.asarray(numbers) for field, numbers in (kept | {"sizes": sizes}).items()}
    layout = layout or Layout([], sure=False)
    return Epoch(**columns, classes=classes, values=values, layout=layout), stop


def _with_hooks(batches: Any) -> Iterator[Any]:
    """Keras tells a `PyDataset` when an epoch begins and ends, and that is when it shuffles."""
    getattr(batches, "on_epoch_begin", lambda: None)()
    yield from batches
    getattr(batches, "on_epoch_end", lambda: None)()


def _endless(source: Source, number: int, batches: Any, limit: int) -> Finding:
    length = 0
    with suppress(TypeError, NotImplementedError):
        length = len(batches)
    why = "long" if length > limit else source.framework
    facts: dict[str, Any] = {"name": source.name, "epoch": number, "limit": limit, "length": length}
    return faults.ENDLESS_EPOCH.found(why=why, **facts)
