"""What a batch lacks only when the model is being trained on it."""

from collections.abc import Iterator

from wellfed._language import later, listed, say

from .._evidence import comes_from
from ..report import Finding
from . import _faults as faults
from ._batch import Inputs


def no_labels(inputs: Inputs) -> Iterator[Finding]:
    given = [name for name, value in inputs.given.items() if value is not None]
    if inputs.generate or _names_labels(given) or not _names_labels(list(inputs.parameters)):
        return
    # A loop of your own may keep the labels apart. Trainer cannot, and it turns the cache off.
    by_trainer = inputs.model.training and vars(inputs.config).get("use_cache") is False
    if by_trainer and not inputs.own_forward:
        yield faults.NO_LABELS.found(present=listed(given))
    else:
        message = later(
            "There are no labels, so no loss. Trainer drops a label column of any other name."
        )
        inputs.skipped.append(say(message))


def _names_labels(names: list[str]) -> bool:
    return any("label" in name or name.startswith("start_position") for name in names)


def one_row(inputs: Inputs) -> Iterator[Finding]:
    if inputs.rows != 1:
        return
    for path, layer in inputs.model.named_modules():
        if layer.training and is_batch_norm(layer):
            yield faults.BATCH_NORM_ONE_ROW.found(is_error=False, layer=path)


def is_batch_norm(layer: object) -> bool:
    classes = [cls.__name__ for cls in type(layer).__mro__]
    return comes_from(layer, "torch") and "_BatchNorm" in classes


GROUPS = (no_labels, one_row)
