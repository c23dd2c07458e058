"""Check a batch's outputs and labels against the loss that will receive them."""

from numbers import Integral
from typing import Any

import numpy as np

from wellfed._language import say

from ..report import Report
from ._batch import not_a_tensor
from ._losses import framework_of, only_loss, unsupported
from ._scope import unread


def check_labels(
    outputs: Any, labels: Any, num_classes: int | None = None, *, loss: Any = None
) -> Report:
    """Say whether `loss` would fail on this batch, or run and almost surely be wrong.

    `loss` is a PyTorch or Keras loss: an object, a function, a `partial` of one, or a Keras name.
    The default is cross-entropy on logits. `num_classes` is the number of classes in your data,
    to compare with the width of `outputs`.

    >>> import torch
    >>> check_labels(torch.zeros(4, 3), torch.tensor([1, 2, 3, 1]))
    error  label-out-of-range: labels[2] is 3, but 3 classes allow 0 to 2 (1 of 4 labels).
           The labels run from 1 to 3, so they are probably numbered from 1.
           Fix: subtract 1 when you load them.
    checked  No loss was given, so cross-entropy on logits was assumed.
             The labels were read as class ids from 0 to 2.
    """
    if num_classes is not None and not (isinstance(num_classes, Integral) and num_classes > 0):
        message = say(
            "num_classes must be a positive integer, not {value!r}. A loss goes in loss=.",
            value=num_classes,
        )
        raise ValueError(message)
    loss = only_loss(loss)
    framework = framework_of(outputs if loss is None else loss)
    if isinstance(loss, str) and framework_of(outputs) != "torch":
        framework = "keras"
    if framework == "torch":
        from ._torch import check
    elif framework == "keras":
        from ._keras import check
    elif loss is None:
        return unread(not_a_tensor("outputs", outputs))
    else:
        raise unsupported(loss)
    with np.errstate(all="ignore"):
        return check(outputs, labels, num_classes, loss)
