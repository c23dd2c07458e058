"""Read a pipeline for a few epochs, and find what no single batch shows."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from tqdm import tqdm

from wellfed._language import later, say

from ..report import Report
from . import _notes as notes
from ._reading import open_epoch, read_epoch
from ._rows import Reader
from ._rules import judge
from ._source import Source
from ._value_rules import judge_values

_Pipeline = Iterable[Any] | Callable[[int], Iterable[Any]]
_QUIET_SECONDS = 3


def audit(
    train: _Pipeline,
    validation: _Pipeline | None = None,
    *,
    epochs: int = 2,
    augmented: bool = False,
    key: Callable[[Any], Any] | None = None,
    max_batches: int = 10_000,
    labels: int | str | Sequence[int | str] | None = None,
) -> Report:
    """Read `epochs` epochs, and report bad values and lost, repeated, unmixed or leaked rows.

    A pipeline is a `tf.data.Dataset`, a `DataLoader`, any iterable of batches, or a function from
    the epoch's number (from 0) to one of these. Reading advances it, as training would. Say
    `augmented=True` if the rows should differ between epochs. A row is known by its inputs without
    padding, or by `key(batch)`, which returns one id for each row. The report says which field
    it took for the labels, and `labels` names another, by its key or its position.

    >>> batches = [{"x": [row, row + 1], "label": [0, 1]} for row in range(0, 20, 2)]
    >>> [finding.code for finding in audit(batches).findings]
    ['same-order']
    >>> audit(iter(batches)).ok
    False
    """
    for name, value in (("epochs", epochs), ("max_batches", max_batches)):
        if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < 1:
            message = later("{name} must be an integer, 1 or more, not {value!r}.")
            raise ValueError(say(message, name=name, value=value))
    if key is not None and not callable(key):
        raise TypeError(say('key must be a function, such as lambda batch: batch["id"].'))

    reader = Reader(key, _label_fields(labels))
    trained, held = Source("train"), Source("validation")
    pipelines = [(trained, train)] + ([] if validation is None else [(held, validation)])
    unit = say(" batches")
    with tqdm(desc="audit", unit=unit, delay=_QUIET_SECONDS, leave=False) as progress:
        for number in range(1, epochs + 1):
            for source, pipeline in pipelines:
                if source.stop:
                    continue
                status = say(
                    "{name}, epoch {epoch} of {last}", name=source.name, epoch=number, last=epochs
                )
                progress.set_postfix_str(status, refresh=False)
                batches = open_epoch(source.name, pipeline, number - 1)
                epoch, source.stop = read_epoch(
                    source, number, batches, reader, max_batches, progress
                )
                # Part of an epoch cannot be compared with a whole one.
                if len(epoch) and (source.stop is None or number == 1):
                    source.epochs.append(epoch)

    masked = reader.saw_masking
    for epoch in trained.epochs + held.epochs:
        epoch.ids = epoch.unmasked if masked else epoch.ids
    findings = [source.stop for source in (trained, held) if source.stop]
    findings += judge_values(trained, held)
    findings += judge(trained, held, augmented, keyed=key is not None, masked=masked)
    return Report(
        sorted(findings, key=lambda finding: finding.severity),
        checked=list(notes.checked(trained, held, masked)),
        skipped=list(notes.skipped(trained, held, reader, augmented)),
    )


def _label_fields(labels: Any) -> list[int | str] | None:
    if labels is None:
        return None
    fields = list(labels) if isinstance(labels, list | tuple) else [labels]
    if any(isinstance(field, bool) or not isinstance(field, int | str) for field in fields):
        message = later(
            "labels must be a field's name or position, such as 'sentiment' or 0, or a list of "
            "these. Pass [] if there are no labels."
        )
        raise TypeError(say(message))
    return fields
